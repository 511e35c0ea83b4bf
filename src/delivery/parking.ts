import type { Runtime } from "../io/runtime.ts";
import type { Notification } from "../model/notification.ts";
import { persistently } from "../store/persist.ts";
import type { Reader, ReadOptions, Store } from "../store/store.ts";
import type { Clock } from "../util/clock.ts";
import { OWN_EVENT, publishOwnEvent } from "./own_events.ts";
import { type Failure, ParkedStore } from "./parked.ts";

/** Stores a final failure, tells of it, and resolves with its id. */
export async function parkDelivery(
  journal: Store,
  clock: Clock,
  notification: Notification,
  failure: Failure,
): Promise<string> {
  const { id, listener, trigger, reason } = await new ParkedStore(journal).add(
    notification,
    failure,
    clock.now(),
  );
  // Telling of a failure to tell would never end.
  if (notification.event_type !== OWN_EVENT) {
    await publishOwnEvent(journal, "parked", listener, { reason, id, trigger });
  }
  return id;
}

/** Parks a message that is not ours, whatever `on_failure` says: no later run could read it either. */
export function parkUnreadable(
  { name }: Reader,
  journal: Store,
  runtime: Runtime,
): ReadOptions["onUnreadable"] {
  return async (standIn, reason, stop) => {
    const names = { listener: name, trigger: "-" };
    const failure = { kind: "unreadable", ...names, reason, attempts: 0 } as const;
    const id = await persistently(
      () => parkDelivery(journal, runtime.clock, standIn, failure),
      runtime,
      stop,
    );
    runtime.log("warn", "bellhop.delivery.parked", `parked as ${id}: ${reason}`, { ...names, id });
  };
}
