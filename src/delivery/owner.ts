// Whose deliveries they are: a listener's, or those of the `on_probe` targets.
import type { Listener } from "../config/listeners.ts";
import { type Notification, notificationValue } from "../model/notification.ts";
import type { TriggerSpec } from "../triggers/kind.ts";
import { asText, valueAt } from "../util/json.ts";
import { NO_ON_INCOMPLETE } from "./incomplete.ts";
import { type Shape, triggerShapes } from "./list_ref.ts";
import type { WaitEntry } from "./waiting.ts";

/** A list of triggers. */
export interface Route {
  /** A listener's triggers run in turn, as one delivery. Each `on_probe` target is a delivery of its own. */
  readonly kind: "trigger" | "on_probe";
  /** The listener's name, or the service's `scope/name`. */
  readonly name: string;
  /** Absent for alerts. */
  readonly source?: Listener["source"];
  /** False where the name is only the event's. */
  readonly named: boolean;
  readonly triggers: readonly TriggerSpec[];
  readonly stalledAfter?: number;
  /** Its failures are parked even under `on_failure: stop`, where there is a place to park them. */
  readonly alwaysParks?: boolean;
  shapes(): readonly Shape[];
  /** Names what is down when this trigger finds it down. It holds no secret. */
  destinationOf(index: number): string;
  /** A delivery waits behind the earlier ones with an equal key. */
  orderKey?(notification: Notification, index: number): string;
}

export interface Owner {
  /** Stays the same over restarts. For a listener that reads the journal, it is its `readerKey`. */
  readonly id: string;
  readonly kind: Route["kind"];
  readonly concurrency: number;
  readonly onFailure: "stop" | "park";
  /** One of its triggers has `retry_for`. */
  readonly mayWait: boolean;
  /** Changes when a listener's order keys do. */
  readonly ordering?: string;
  /** A listener has its `triggers`, and `on_incomplete` for a set that closed unfinished. */
  routeOf(notification?: Notification): Route;
  owns(entry: WaitEntry): boolean;
}

/** How logs, metrics and parked deliveries name a trigger: its id, or such as `webhook[1]`. */
export function triggerName({ name, settings }: TriggerSpec, index: number): string {
  return name ?? settings.id ?? `${settings.type}[${index}]`;
}

/** Without `order_by`, groups go in order by their key. */
export function orderKeyOf(
  { orderBy, group }: Listener,
): ((notification: Notification) => string) | undefined {
  if (orderBy) return (notification) => asText(notificationValue(notification, orderBy) ?? null);
  return group &&
    ((notification) =>
      JSON.stringify(group.by.map((by) => asText(notificationValue(notification, by) ?? null))));
}

/** `id` must tell it from other listeners with its name, which Aviso allows. */
export function listenerOwner(listener: Listener, id = ""): Owner {
  const { name, named, source, stalledAfter, concurrency, onFailure, place } = listener;
  function routeFor(triggers: readonly TriggerSpec[], list: string): Route {
    let shapes: readonly Shape[] | undefined;
    return {
      kind: "trigger",
      name,
      named,
      source,
      triggers,
      stalledAfter,
      shapes: () => shapes ??= triggerShapes(triggers, valueAt(place?.value, [list])),
      destinationOf: (index) => `${id} ${triggerName(triggers[index], index)}`,
      orderKey: onFailure === "stop" ? () => "" : orderKeyOf(listener),
    };
  }
  const usual = routeFor(listener.triggers, "triggers");
  const incomplete = listener.onIncomplete
    ? routeFor(listener.onIncomplete, "on_incomplete")
    : { ...routeFor([NO_ON_INCOMPLETE], "on_incomplete"), alwaysParks: true };
  const destinations = [usual, incomplete].flatMap(({ triggers, destinationOf }) =>
    triggers.flatMap(({ settings }, index) => settings.retry_for ? destinationOf(index) : [])
  );
  return {
    id,
    kind: "trigger",
    concurrency,
    onFailure,
    mayWait: destinations.length > 0,
    ordering: onFailure === "stop" ? "" : listener.orderBy?.text ?? (listener.group && "group"),
    routeOf: (notification) => notification?.isIncomplete ? incomplete : usual,
    owns: (entry) => entry.type === "outage" ? destinations.includes(entry.destination) : entry.owner === id,
  };
}
