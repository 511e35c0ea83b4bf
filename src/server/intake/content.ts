// From the bytes of a request to text and JSON.
import { isUtf8 } from "node:buffer";
import { InputError } from "../../util/errors.ts";
import { type Json, parseJson } from "../../util/json.ts";
import { decodeUtf8 } from "../../util/text.ts";
import type { RequestHeaders } from "../exchange.ts";
import { refusedAs } from "../refusal.ts";

/** Decodes by the declared charset, which is UTF-8 by default. */
export function bodyText(headers: RequestHeaders, body: Uint8Array): string {
  const [, charset = "utf-8"] = /;\s*charset="?([\w-]+)/i.exec(headers.get("content-type") ?? "") ?? [];
  try {
    return charset === "utf-8" ? decodeUtf8(body) : new TextDecoder(charset, { fatal: true }).decode(body);
  } catch {
    throw new InputError(`the body is not ${charset} text`);
  }
}

export function jsonBody(headers: RequestHeaders, body: Uint8Array): Json {
  return refusedAs("INVALID_JSON", () => parseJson(bodyText(headers, body)));
}

export function opensAsJson(text: string): boolean {
  return /^\s*[[{]/.test(text);
}

/** Header values arrive as bytes, one for each character. Senders write UTF-8 or else Latin-1. */
export function headerText(headers: RequestHeaders, name: string): string | undefined {
  const value = headers.get(name);
  if (value === null) return undefined;
  const bytes = Buffer.from(value, "latin1");
  return isUtf8(bytes) ? bytes.toString() : value;
}
