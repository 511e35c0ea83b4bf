// Text in the charsets that `TextDecoder` knows, by any of their names in lower case.
import { InputError } from "./errors.ts";
import { unicodeEscape } from "./text.ts";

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

const tables = new Map<string, Map<string, number[]>>();

/** The bytes of each character. The platform only decodes, so this asks it about every code of one or two bytes. */
function tableOf(charset: string): Map<string, number[]> {
  const decoder = new TextDecoder(charset);
  const table = new Map<string, number[]>();
  const learn = (...bytes: number[]): boolean => {
    const char = decoder.decode(Uint8Array.from(bytes));
    if (char !== "\ufffd" && !table.has(char)) table.set(char, bytes);
    return char !== "\ufffd";
  };
  // The decoder of ISO-8859-1 is that of Windows-1252, but a receiver has no € at 0x80.
  const lacksExtras = decoder.encoding.startsWith("windows-") && !/125\d|874/.test(charset);
  for (let first = 0; first < (ASCII.test(charset) ? 0x80 : 0x100); first++) {
    if ((lacksExtras && first >= 0x80 && first < 0xa0) || learn(first) || first < 0x80) continue;
    for (let second = 0x40; second < 0xff; second++) learn(first, second);
  }
  return table;
}

/** Throws an InputError for a character that the charset lacks, unless the text is JSON, which can escape it. */
export function encodeText(text: string, charset: string, { isJson = false } = {}): Uint8Array<ArrayBuffer> {
  const encoding = encodingOf(charset);
  if (encoding === UTF8) return Buffer.from(text);
  if (encoding?.startsWith("utf-16")) {
    const bytes = Buffer.from(charset === "utf-16" ? `\ufeff${text}` : text, "utf16le");
    return encoding === "utf-16be" ? bytes.swap16() : bytes;
  }
  const table = tables.getOrInsertComputed(encoding ? charset : "ascii", tableOf);
  const bytes = text.replace(/[^ -~]/g, (char, at) => {
    const code = table.get(char);
    if (code) return String.fromCharCode(...code);
    if (isJson) return unicodeEscape(char);
    const point = text.codePointAt(at)!.toString(16).toUpperCase().padStart(4, "0");
    throw new InputError(
      encoding ? `${charset} has no character U+${point}` : `the charset ${charset} is unknown`,
    );
  });
  return Buffer.from(bytes, "latin1");
}
