import type { Listener } from "../config/listeners.ts";
import { reasonOf } from "../util/errors.ts";
import type { JsonObject } from "../util/json.ts";
import type { Notification } from "../model/notification.ts";
import { type TriggerFailed, triggerName } from "./chain.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Store } from "../store/store.ts";
import { registered } from "../store/config_registry.ts";
import { refTo, triggerShapes } from "./list_ref.ts";
import { type Failure, ParkedStore } from "./parked.ts";

export const TROUBLE_EVENT = "bellhop";

export function triggerFailure(
  listener: Listener,
  { index, message, hint, attempts }: Pick<TriggerFailed, "index" | "message" | "hint" | "attempts">,
): Failure {
  return {
    kind: "trigger",
    listener: listener.name,
    trigger: triggerName(listener.triggers[index], index),
    ref: refTo(triggerShapes(listener), index),
    reason: message,
    hint,
    attempts,
  };
}

/** Deals with our own trouble: parks what failed, and tells the listeners of event `bellhop`. */
export class Trouble {
  constructor(private readonly journal: Store, private readonly runtime: Pick<Runtime, "clock" | "log">) {}

  async park(notification: Notification, failure: Failure): Promise<void> {
    const { clock, log } = this.runtime;
    const store = new ParkedStore(this.journal);
    const { id, listener, trigger, reason } = await store.add(notification, failure, clock.now());
    log("warn", "bellhop.delivery.parked", `parked as ${id}: ${reason}`, { listener, trigger, id });
    // Telling of a failure to tell would never end.
    if (notification.event_type !== TROUBLE_EVENT) {
      await this.#publish("parked", listener, { reason, id, trigger });
    }
  }

  /** Never rejects: the listener's own failure is what matters. */
  async listenerStopped({ name, event }: Listener, error: unknown): Promise<void> {
    if (event === TROUBLE_EVENT) return;
    await this.#publish("stopped", name, { reason: reasonOf(error) }).catch((error) => {
      this.runtime.log("warn", "journal.unavailable", reasonOf(error));
    });
  }

  async #publish(kind: string, listener: string, payload: JsonObject): Promise<void> {
    const readers = await registered(this.journal, "readers");
    if (!readers.some(({ event }) => event === TROUBLE_EVENT)) return;
    const entry = { event_type: TROUBLE_EVENT, identifier: { kind, listener }, payload };
    await this.journal.log.append([entry], { own: true });
  }
}
