import { encodeText } from "../util/charset.ts";
import { reasonOf } from "../util/errors.ts";
import { AttemptFailed } from "../model/failure.ts";
import { isJsonType, otherCharsetOf } from "./media_type.ts";

/** The text in the charset that its type declares. For UTF-8 it stays a string, which is cheaper to send. */
export function encodeBody(text: string, contentType = ""): string | Uint8Array<ArrayBuffer> {
  const charset = otherCharsetOf(contentType);
  if (!charset) return text;
  try {
    return encodeText(text, charset, { isJson: isJsonType(contentType) });
  } catch (error) {
    throw new AttemptFailed(`webhook build: ${reasonOf(error)}`, {
      deterministic: true,
      hint: "The body is sent in the charset of its Content-Type. Declare UTF-8 if the receiver takes it.",
    });
  }
}
