// URL-encoded forms and queries. `URLSearchParams` would turn all that is not UTF-8 into U+FFFD.
import { InputError } from "../../util/errors.ts";
import { isObject, type Json, type JsonObject, MAX_VALUES, tryParseJson } from "../../util/json.ts";

type Decode = (bytes: Uint8Array) => string;

/** Undoes the escapes of one name or value, of which each character is one byte. */
export function unescaped(written: string): Buffer {
  const byteOf = (escape: string): string =>
    escape === "+" ? " " : String.fromCharCode(parseInt(escape.slice(1), 16));
  return Buffer.from(written.replace(/\+|%[\da-f]{2}/gi, byteOf), "latin1");
}

/** Names and values, still escaped. */
function pairsOf(written: string): [name: string, value: string][] {
  const fields = written.split("&", MAX_VALUES + 1);
  if (fields.length > MAX_VALUES) throw new InputError(`the form has more than ${MAX_VALUES} fields`);
  return fields.filter((field) => field !== "").map((field) => {
    const at = field.indexOf("=");
    return at < 0 ? [field, ""] : [field.slice(0, at), field.slice(at + 1)];
  });
}

/** A repeated name gives a list. */
export function objectOf(fields: Iterable<readonly [name: string, value: Json]>): JsonObject {
  return Object.fromEntries(
    Map.groupBy(fields, ([name]) => name).entries()
      .map(([name, all]) => [name, all.length > 1 ? all.map(([, value]) => value) : all[0][1]]),
  );
}

/** GitHub and Slack can wrap their JSON in one field. */
export function unwrapped(form: JsonObject): JsonObject {
  const wrapped = typeof form.payload === "string" ? tryParseJson(form.payload) : form.payload;
  return isObject(wrapped) && Object.keys(form).length === 1 ? wrapped : form;
}

/** Each character of `written` is one byte. */
export function fieldsOf(written: string, decode: Decode): [name: string, value: string][] {
  const textOf = (piece: string): string => /^[\w.-]*$/.test(piece) ? piece : decode(unescaped(piece));
  return pairsOf(written).map(([name, value]) => [textOf(name), textOf(value)]);
}

/** The query of a URL as it was sent, without its `?`. */
export function queryOf(url: string): string {
  return /\?([^#]*)/.exec(url)?.[1] ?? "";
}

/** Only this parameter's values have to be text. */
export function queryValue(url: string, name: string, decode: Decode): Json | undefined {
  const values = pairsOf(queryOf(url)).filter(([written]) => unescaped(written).toString() === name)
    .map(([, value]) => decode(unescaped(value)));
  return values.length > 1 ? values : values[0];
}
