import { sha256 } from "../../util/hash.ts";
import { isExactNumber, isObject, type Json, type JsonObject } from "../../util/json.ts";
import { utf8 } from "../../util/text.ts";

export const KEY_FORMAT_VERSION = 1;

/** RFC 8785. */
function canonical(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(isExactNumber(value) ? Number(value.rawJSON) : value);
  const members = Object.keys(value).sort().map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`);
  return `{${members.join(",")}}`;
}

function littleEndian(value: number, width: 4 | 8): Uint8Array {
  const bytes = new Uint8Array(width);
  new DataView(bytes.buffer).setUint32(0, value, true);
  return bytes;
}

/** The server's address with a final slash, and without credentials, query or fragment. */
export function serverAddress({ origin, pathname }: URL): string {
  return `${origin}${pathname.replace(/\/?$/, "/")}`;
}

/** The key under which Aviso's own client keeps this subscription's cursor. */
export function resumeKey(baseUrl: URL, event: string, identifiers: JsonObject): string {
  const fields = [serverAddress(baseUrl), event, canonical(identifiers)].map(utf8);
  const noSchemaFingerprint = new Uint8Array(1);
  return sha256(Buffer.concat([
    littleEndian(KEY_FORMAT_VERSION, 4),
    ...fields.flatMap((field) => [littleEndian(field.length, 8), field]),
    noSchemaFingerprint,
  ]));
}
