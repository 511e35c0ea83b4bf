// Reads text in the charsets that `TextDecoder` knows, by any of their names in lower case.

export const UTF8 = "utf-8";

// `TextDecoder` takes these names for Windows-1252, and so would accept any byte.
const ASCII = /^(us-ascii|ascii|ansi_x3\.4-1968)$/;

/** The standard name of a charset. Undefined if it is unknown. */
export function encodingOf(charset: string): string | undefined {
  try {
    return new TextDecoder(charset).encoding;
  } catch {
    return undefined;
  }
}

/** UTF-16 says its byte order in its first two bytes, which `TextDecoder` does not heed. */
function inByteOrder(charset: string, start: Uint8Array): string {
  return charset === "utf-16" && start[0] === 0xfe && start[1] === 0xff ? "utf-16be" : charset;
}

const strictDecoders = new Map<string, TextDecoder>();

/** Drops a BOM. Undefined if the bytes are not text in this charset, or it is unknown. */
export function decodeText(bytes: Uint8Array, charset: string): string | undefined {
  if (charset !== UTF8 && ASCII.test(charset) && bytes.some((byte) => byte > 0x7f)) return undefined;
  try {
    return strictDecoders
      .getOrInsertComputed(inByteOrder(charset, bytes), (name) => new TextDecoder(name, { fatal: true }))
      .decode(bytes);
  } catch {
    return undefined;
  }
}

/** For text that cannot be refused, a chunk at a time. Bad bytes show as U+FFFD; an unknown charset is UTF-8. */
export function lenientDecoder(charset = UTF8): (chunk: Uint8Array) => string {
  let decoder: TextDecoder | undefined;
  return (chunk) => {
    decoder ??= new TextDecoder(encodingOf(inByteOrder(charset, chunk)));
    return decoder.decode(chunk, { stream: true });
  };
}
