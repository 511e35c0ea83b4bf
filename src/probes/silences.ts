import { serviceKey } from "../config/services.ts";
import { registered } from "../store/config_registry.ts";
import type { Store, Table } from "../store/store.ts";
import { logSilence } from "./silent_intervals.ts";

/** When each of a service's silences ends, by its holder. A command under `silence --` holds its own. */
export type Silences = Record<string, number>;

/** Keyed by `scope/name`. A key is emptied and never deleted, since a crash of NATS can undo a deletion. */
export function silenceTable(journal: Store): Table<Silences> {
  return journal.records.table("silences");
}

/** Undefined if the service is not silenced. */
export function silencedUntil(silences: Silences | undefined, now: number): number | undefined {
  const until = Math.max(...Object.values(silences ?? {}));
  return until > now ? until : undefined;
}

/** Sets one holder's end, and forgets the silences that are over. */
function withSilence(
  old: Silences | undefined,
  holder: string,
  until: number,
  now: number,
): Silences {
  return Object.fromEntries(Object.entries({ ...old, [holder]: until }).filter(([, end]) => end > now));
}

/** Silences a service for a time, or ends all of its silences if `until` is undefined. */
export async function setSilence(
  journal: Store,
  key: string,
  until: number | undefined,
  now: number,
  holder = "timed",
): Promise<void> {
  await silenceTable(journal).update(
    key,
    (old) => until === undefined ? old && {} : withSilence(old, holder, until, now),
  );
  await logSilence(journal, key, until === undefined ? undefined : holder, until ?? now, now);
}

/** The `scope/name` of each service in this config or in another that uses the journal. */
export async function knownServices(
  journal: Store,
  services: readonly { scope: string; name: string }[],
): Promise<string[]> {
  return [...services, ...await registered(journal, "services")].map(serviceKey);
}
