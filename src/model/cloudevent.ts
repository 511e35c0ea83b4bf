import { InputError } from "../util/errors.ts";
import { isObject, type Json, type JsonObject, stringify } from "../util/json.ts";
import { type Notification, parseSequence, type Sequence } from "./notification.ts";

const AVISO_TYPE = /^(int|co)\.ecmwf\.aviso\./;

/** Unwraps an Aviso event, whose id is `<event_type>@<sequence>`. Undefined if it has another shape. */
export function unwrapAvisoEvent({ id, data }: JsonObject, text: string): Notification | undefined {
  if (typeof id !== "string" || !isObject(data) || !isObject(data.identifier)) return undefined;
  const at = id.lastIndexOf("@");
  const sequence = parseSequence(id.slice(at + 1));
  if (at < 1 || sequence === undefined) return undefined;
  const { identifier, payload = null } = data;
  return { event_type: id.slice(0, at), sequence, identifier, payload, cloudEvent: text };
}

function attribute(event: JsonObject, name: string): string {
  const value = event[name];
  if (typeof value === "string" && value !== "") return value;
  throw new InputError(`the CloudEvent's ${name} must be a non-empty string`);
}

/** Maps any CloudEvent, given with its JSON text. `position` is the sequence unless it is Aviso's. */
export function notificationFromCloudEvent(event: Json, text: string, position: Sequence): Notification {
  if (!isObject(event)) throw new InputError("a CloudEvent must be a JSON object");
  if (event.specversion !== "1.0") throw new InputError(`the CloudEvent's specversion must be "1.0"`);
  attribute(event, "id");
  const identifier: JsonObject = { source: attribute(event, "source") };
  const type = attribute(event, "type");
  const unwrapped = AVISO_TYPE.test(type) && unwrapAvisoEvent(event, text);
  if (unwrapped) return unwrapped;
  if (typeof event.subject === "string") identifier.subject = event.subject;
  const payload = event.data ?? event.data_base64 ?? null;
  return { event_type: type, sequence: position, identifier, payload, cloudEvent: text };
}

/** The CloudEvent as it came, or else the one that Aviso's client builds. A group is no event that came. */
export function cloudEventJson(notification: Notification): string {
  const { event_type, sequence, identifier, payload, cloudEvent, group } = notification;
  if (cloudEvent !== undefined && !group) return cloudEvent;
  return stringify({
    data: { identifier, payload, ...group && { group } },
    id: `${event_type}@${sequence}`,
    source: "aviso-client",
    specversion: "1.0",
    type: "co.ecmwf.aviso.event",
  });
}
