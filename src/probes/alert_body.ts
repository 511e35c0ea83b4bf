import type { Service } from "../config/services.ts";
import { type JsonObject, mapStrings, stringify } from "../util/json.ts";
import { unicodeEscape } from "../util/text.ts";
import type { Transition } from "./transition.ts";

const PAYLOAD_KEYS = [
  "kind",
  "scope",
  "name",
  "pod",
  "probe",
  "transition",
  "transition_id",
  "reason",
  "timestamp",
];

// voodu knows the tokens of its deploy hook here too, and gives them no value.
const DEPLOY_TOKENS = ["release_id", "image", "status", "error", "started_at", "completed_at"];

const TOKEN_NAMES = [...PAYLOAD_KEYS, "incident_id", "detail", ...DEPLOY_TOKENS];
const TOKEN = new RegExp(String.raw`\{\{(${TOKEN_NAMES.join("|")})\}\}`, "g");

const showsDetail = new WeakMap<Service, boolean>();

/** Whether any target of the service has `{{detail}}` in its body. */
export function usesDetail(service: Service): boolean {
  return showsDetail.getOrInsertComputed(
    service,
    ({ onProbe }) =>
      Object.values(onProbe).flat().some(({ body }) => body && stringify(body).includes("{{detail}}")),
  );
}

/** A target's body with its tokens filled in, or the default payload. Byte for byte as voodu encodes it. */
export function alertBody(transition: Transition, body: JsonObject | undefined): string {
  const fill = (text: string): string =>
    text.replace(TOKEN, (_, token: keyof Transition) => transition[token] ?? "");
  const json = body ? stringify(mapStrings(body, fill)) : JSON.stringify(transition, PAYLOAD_KEYS);
  return json.replace(/[<>&\u2028\u2029]/g, unicodeEscape);
}
