import { unwrapAvisoEvent } from "../../model/cloudevent.ts";
import { reasonOf } from "../../util/errors.ts";
import { isObject, type JsonObject, parseJson } from "../../util/json.ts";
import { type Notification, type Sequence, sequenceOf } from "../../model/notification.ts";
import { AvisoError, quoted } from "./error.ts";

/** One server-sent event that matters. Times are the server's. */
export type Frame =
  | { readonly kind: "notification"; readonly notification: Notification; readonly time?: string }
  | {
    readonly kind: "opened";
    readonly withHistory: boolean;
    readonly time?: string;
    readonly end?: Sequence;
  }
  | { readonly kind: "history-completed" | "history-cut" }
  | { readonly kind: "closing"; readonly reason: string };

const KNOWN_EVENTS = ["live-notification", "replay", "replay-control", "connection-closing", "error"];

function textOrNothing(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

function malformed(problem: string): AvisoError {
  return new AvisoError(`the server sent a malformed event: ${problem}`);
}

function controlFrame({ type, timestamp, end_sequence = null }: JsonObject): Frame | undefined {
  if (type === "replay_completed") return { kind: "history-completed" };
  if (type === "notification_replay_limit_reached") return { kind: "history-cut" };
  if (type !== "replay_started") return undefined;
  const end = sequenceOf(end_sequence);
  if (end === undefined && end_sequence !== null) throw malformed("end_sequence is not a number");
  return { kind: "opened", withHistory: true, time: textOrNothing(timestamp), end };
}

/** The server carries on after an error, with a gap. We never do. */
function serverError({ error, message, sequence }: JsonObject): AvisoError {
  const unrendered = sequenceOf(sequence);
  return new AvisoError(`the server reported an error: ${quoted(error)}: ${quoted(message)}`, {
    transient: unrendered === undefined,
    hint: unrendered === undefined ? undefined : `It cannot send notification ${unrendered}. ` +
      `To go on without it, start once with --from ${unrendered}.`,
  });
}

/** Undefined for heartbeats and unknown events. Throws an AvisoError for errors. */
export function parseFrame(name: string, data: string, eventType: string): Frame | undefined {
  if (!KNOWN_EVENTS.includes(name)) return undefined;
  let body;
  try {
    body = parseJson(data);
  } catch (error) {
    throw malformed(reasonOf(error));
  }
  if (!isObject(body)) throw malformed("not a JSON object");
  if (name === "error") throw serverError(body);
  if (name === "replay-control") return controlFrame(body);
  if (name === "connection-closing") return { kind: "closing", reason: quoted(body.reason) };
  if (body.type === "connection_established") {
    return { kind: "opened", withHistory: false, time: textOrNothing(body.timestamp) };
  }
  const notification = unwrapAvisoEvent(body, data);
  if (!notification) throw malformed("it needs an id such as mars@1, and data.identifier");
  if (notification.event_type !== eventType) {
    throw malformed(`its id is for ${quoted(notification.event_type)}`);
  }
  return { kind: "notification", notification, time: textOrNothing(body.time) };
}
