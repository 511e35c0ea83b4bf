import type Iconv from "iconv-lite";
import { unicodeEscape } from "../util/text.ts";
import { AttemptFailed } from "../model/failure.ts";
import { isJsonType, otherCharsetOf } from "./media_type.ts";

let iconv: typeof Iconv;

/** Await this before `encodeBody`, which templates call and so cannot wait. UTF-8 loads nothing. */
export async function loadEncoder(contentType: string | undefined): Promise<void> {
  if (otherCharsetOf(contentType)) iconv ??= (await import("iconv-lite")).default;
}

function cannotEncode(reason: string): AttemptFailed {
  return new AttemptFailed(`webhook build: ${reason}`, {
    deterministic: true,
    hint: "The body is sent in the charset of its Content-Type. Declare UTF-8 if the receiver takes it.",
  });
}

/** The text in the charset that its type declares. For UTF-8 it stays a string, which is cheaper to send. */
export function encodeBody(text: string, contentType = ""): string | Uint8Array<ArrayBuffer> {
  const charset = otherCharsetOf(contentType);
  if (!charset) return text;
  const isKnown: boolean = iconv.encodingExists(charset);
  const encoding = isKnown ? charset : "ascii";

  // The library writes ? for a character that the charset lacks. The "a" keeps U+FEFF from passing for a BOM.
  function writable(char: string): string {
    if (iconv.decode(iconv.encode(`a${char}`, encoding), encoding) === `a${char}`) return char;
    if (isJsonType(contentType)) return char.split("").map(unicodeEscape).join("");
    const point = char.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0");
    throw cannotEncode(
      isKnown ? `${charset} has no character U+${point}` : `the charset ${charset} is unknown`,
    );
  }
  const seen = new Map<string, string>();
  const whole = text.replace(/[^ -~]/gu, (char) => seen.getOrInsertComputed(char, writable));
  return iconv.encode(whole, encoding) as Uint8Array<ArrayBuffer>;
}
