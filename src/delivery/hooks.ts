import type { Listener } from "../config/listeners.ts";
import type { Notification } from "../model/notification.ts";
import type { TriggerFailed } from "./chain.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Reader, ReadOptions, Store } from "../store/store.ts";
import { persistently } from "../store/persist.ts";
import { triggerFailure, Trouble } from "./parking.ts";

/** Parks a message that is not ours, whatever `on_failure` says: no later run could read it either. */
export function unreadableHook(
  { name }: Reader,
  journal: Store,
  runtime: Runtime,
): ReadOptions["onUnreadable"] {
  return (standIn, reason, stop) => {
    const failure = { kind: "unreadable", listener: name, trigger: "-", reason, attempts: 0 } as const;
    return persistently(() => new Trouble(journal, runtime).park(standIn, failure), runtime, stop);
  };
}

/** The `park` hook of a listener that parks. It waits for a journal that cannot store just now. */
export function parkingHook(
  listener: Listener,
  journal: Store,
  runtime: Runtime,
  stop: AbortSignal,
  onParked: () => void,
): ((notification: Notification, failure: TriggerFailed) => Promise<void>) | undefined {
  if (listener.onFailure !== "park") return undefined;
  const trouble = new Trouble(journal, runtime);
  return async (notification, failure) => {
    await persistently(() => trouble.park(notification, triggerFailure(listener, failure)), runtime, stop);
    onParked();
  };
}
