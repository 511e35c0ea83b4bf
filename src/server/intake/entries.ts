// From Aviso's publish request, and from a hook's request, to a journal entry.
import type { Hook } from "../../config/http.ts";
import { InputError } from "../../util/errors.ts";
import { asText, isObject, type Json, type JsonObject, MAX_VALUES, tryParseJson } from "../../util/json.ts";
import { valueAtPath } from "../../model/path.ts";
import { isFormType, isJsonType, mediaType } from "../../io/media_type.ts";
import type { Entry } from "../../store/store.ts";
import { checkEventType, repeatKey } from "../../store/publishing.ts";
import { bodyText, headerText, jsonBody, opensAsJson } from "./content.ts";
import type { RequestHeaders } from "../exchange.ts";
import { Refusal, refusedAs } from "../refusal.ts";
import { SCHEMES } from "../signatures/registry.ts";
import { standardHeader } from "../signatures/standard_webhooks.ts";

function deliveryKey(event: string, headers: RequestHeaders): string | undefined {
  const id = standardHeader(headers, "id") || headers.get("x-github-delivery") ||
    headers.get("idempotency-key");
  return id ? repeatKey("delivery", event, id) : undefined;
}

function idKey(kind: string, event: string, id: Json | undefined): string | undefined {
  return id === undefined || id === null || id === "" ? undefined : repeatKey(kind, event, asText(id));
}

export function publishedEntry(
  headers: RequestHeaders,
  body: Uint8Array,
  reserved: readonly string[],
): Entry {
  const request = jsonBody(headers, body);
  const misshapen = (message: string): Refusal => new Refusal(400, "INVALID_REQUEST_SHAPE", message);
  if (!isObject(request)) throw misshapen("the request must be a JSON object");
  const { event_type, identifier = {}, payload = null, ...others } = request;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) {
    throw new Refusal(
      400,
      "UNKNOWN_FIELD",
      `unknown field ${unknown.slice(0, 64)}: expected event_type, identifier or payload`,
    );
  }
  if (typeof event_type !== "string") throw misshapen("event_type is required, as a string");
  if (!isObject(identifier)) throw misshapen("identifier must be an object");
  refusedAs("INVALID_NOTIFICATION_REQUEST", () => checkEventType(event_type, reserved));
  return { event_type, identifier, payload, repeatKey: deliveryKey(event_type, headers) };
}

function checkFieldCount(form: string): void {
  let count = 1;
  for (let at = form.indexOf("&"); at >= 0; at = form.indexOf("&", at + 1)) {
    if (++count > MAX_VALUES) throw new InputError(`the form has more than ${MAX_VALUES} fields`);
  }
}

function formPayload(text: string): Json {
  // `curl -d` calls everything a form.
  if (opensAsJson(text)) return tryParseJson(text) ?? text;
  if (!/^[^\s=]+=/.test(text)) return text;
  checkFieldCount(text);
  const fields = Map.groupBy(new URLSearchParams(text), ([name]) => name);
  const valueOf = (pairs: string[][]): Json =>
    pairs.length > 1 ? pairs.map(([, value]) => value) : pairs[0][1];
  const form = Object.fromEntries(fields.entries().map(([name, pairs]) => [name, valueOf(pairs)]));
  // GitHub and Slack can wrap their JSON in one field.
  const wrapped = fields.size === 1 && typeof form.payload === "string"
    ? tryParseJson(form.payload)
    : undefined;
  return isObject(wrapped) ? wrapped : form;
}

function hookPayload(headers: RequestHeaders, body: Uint8Array): Json {
  if (body.length === 0) return null;
  const type = mediaType(headers);
  if (isJsonType(type)) return jsonBody(headers, body);
  const text = bodyText(headers, body);
  return isFormType(type) ? formPayload(text) : text;
}

export function hookEntry(
  name: string,
  { identifiers, repeat_key, verify }: Hook,
  headers: RequestHeaders,
  body: Uint8Array,
): Entry {
  const payload = hookPayload(headers, body);
  const read = (from: Hook["identifiers"][string]): Json | undefined =>
    "header" in from ? headerText(headers, from.header) : valueAtPath(payload, from.path);
  const identifier: JsonObject = {};
  for (const [key, from] of Object.entries(identifiers)) {
    const value = read(from);
    if (value !== undefined) identifier[key] = value;
  }
  const key = idKey("repeat_key", name, repeat_key && read(repeat_key)) ??
    idKey("delivery", name, verify && SCHEMES[verify.scheme].id?.(headers, payload)) ??
    deliveryKey(name, headers);
  return { event_type: name, identifier, payload, repeatKey: key };
}
