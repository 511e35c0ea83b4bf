// The `bellhop` event, with which bellhop tells listeners of its own trouble.
import type { Runtime } from "../io/runtime.ts";
import { registered } from "../store/config_registry.ts";
import { repeatKey } from "../store/publishing.ts";
import type { Store } from "../store/store.ts";
import { reasonOf } from "../util/errors.ts";
import type { JsonObject } from "../util/json.ts";
import { isoTime } from "../util/time.ts";
import type { Announce } from "./outage_publisher.ts";

export const OWN_EVENT = "bellhop";

/** Does nothing if no listener takes the event. */
export async function publishOwnEvent(
  journal: Store,
  kind: "parked" | "stopped" | "down" | "up",
  listener: string,
  payload: JsonObject,
  repeatKey?: string,
): Promise<void> {
  const readers = await registered(journal, "readers");
  if (!readers.some(({ event }) => event === OWN_EVENT)) return;
  await journal.log.append([{ event_type: OWN_EVENT, identifier: { kind, listener }, payload, repeatKey }], {
    own: true,
  });
}

/** For news whose loss must not end the work that it is about. */
export function warnOfJournal({ log }: Pick<Runtime, "log">): (error: unknown) => void {
  return (error) => log("warn", "journal.unavailable", reasonOf(error));
}

export function outageAnnouncer(journal: Store): Announce {
  return (kind, { id, listener, trigger, reason, since }) =>
    publishOwnEvent(
      journal,
      kind,
      listener,
      { reason, trigger, since: isoTime(since) },
      repeatKey(OWN_EVENT, kind, id),
    );
}
