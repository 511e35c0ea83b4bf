// What happens to deliveries. The log, the metrics and the status all read these events.
import type { AttemptReport } from "../io/tail.ts";
import type { AttemptFailed } from "../model/failure.ts";
import type { Notification } from "../model/notification.ts";
import { formatDuration } from "../util/duration.ts";
import type { Log } from "../util/log.ts";
import { NO_ON_INCOMPLETE } from "./incomplete.ts";
import { type Route, triggerName } from "./owner.ts";

/** One notification on its way through one route. */
export interface Subject {
  readonly route: Route;
  readonly notification: Notification;
  /** It was parked, and somebody asked for it again. */
  readonly isRetry?: boolean;
}

/** `index` is the trigger's place in the route. Durations are in milliseconds. */
export type DeliveryEvent =
  | {
    readonly type: "attempt";
    readonly index: number;
    readonly ms: number;
    readonly failure?: AttemptFailed;
    /** Present while history is kept. */
    readonly report?: AttemptReport;
  }
  | {
    readonly type: "retrying";
    readonly index: number;
    readonly failure: AttemptFailed;
    readonly wait: number;
  }
  /** A trigger's final outcome, with the time of its attempts and waits. */
  | { readonly type: "delivered"; readonly index: number; readonly ms: number }
  | {
    readonly type: "failed";
    readonly index: number;
    readonly ms: number;
    readonly failure: AttemptFailed;
    readonly attempts: number;
  }
  | { readonly type: "waiting"; readonly index: number; readonly reason: string }
  | {
    readonly type: "parked";
    readonly index: number;
    readonly id: string;
    readonly trigger: string;
    readonly reason: string;
  }
  /** It has been through all its triggers. */
  | { readonly type: "done" };

export type DeliveryObserver = (event: DeliveryEvent, subject: Subject) => void;

export function failureText(
  { route, notification }: Subject,
  index: number,
  { message }: AttemptFailed,
): string {
  const spec = route.triggers[index];
  if (route.kind === "on_probe") {
    return `on_probe ${triggerName(spec, index)} for ${notification.identifier.pod} failed: ${message}`;
  }
  if (spec === NO_ON_INCOMPLETE) return message;
  const { id, type } = spec.settings;
  return `trigger ${spec.label ?? type}${id ? ` "${id}"` : ""} failed: ${message}`;
}

/** The log record of an event that tells of trouble. */
export function logRecordOf(event: DeliveryEvent, subject: Subject): Parameters<Log> | undefined {
  if (event.type === "done" || event.type === "attempt" || event.type === "delivered") return undefined;
  const { route, route: { name: listener }, notification } = subject;
  const spec = route.triggers[event.index];
  const names = {
    listener,
    trigger: event.type === "parked" ? event.trigger : triggerName(spec, event.index),
  };
  switch (event.type) {
    case "retrying": {
      const text = `${failureText(subject, event.index, event.failure)}; retrying in ${
        formatDuration(event.wait)
      }`;
      return [
        "info",
        route.kind === "on_probe" ? "probe.alert.retrying" : "client.trigger.retrying",
        text,
        names,
      ];
    }
    case "waiting":
      return ["info", "bellhop.delivery.waiting", `waiting: ${event.reason}`, names];
    case "parked":
      return ["warn", "bellhop.delivery.parked", `parked as ${event.id}: ${event.reason}`, {
        ...names,
        id: event.id,
      }];
    case "failed":
      if (spec.settings.required) return undefined;
      return [
        "warn",
        "client.trigger.failed",
        `optional ${failureText(subject, event.index, event.failure)}`,
        {
          ...names,
          sequence: String(notification.sequence),
          attempts: event.attempts,
          // Aviso's names, which log queries match on.
          listener_name: listener,
          event_type: notification.event_type,
          kind: spec.label ?? spec.settings.type,
          retries: spec.settings.retries,
          error: event.failure.message,
        },
      ];
  }
}
