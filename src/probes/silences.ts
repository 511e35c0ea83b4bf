import type { Store, Table } from "../store/store.ts";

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
export function withSilence(
  old: Silences | undefined,
  holder: string,
  until: number,
  now: number,
): Silences {
  return Object.fromEntries(Object.entries({ ...old, [holder]: until }).filter(([, end]) => end > now));
}
