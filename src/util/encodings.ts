// The ways in which a program re-spells the text that it echoes.

/** Finds one encoding's escapes, and says what each stands for. */
export interface Encoding {
  readonly escape: RegExp;
  decode(escape: string): string;
}

const CONTROLS: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

/** JSON, and the quoting of most languages. */
const backslash: Encoding = {
  escape: /\\(?:u[\da-f]{4}|x[\da-f]{2}|[0-3][0-7]{2}|.)/gi,
  decode(escape) {
    if (escape.length === 2) return CONTROLS[escape[1]] ?? escape[1];
    const isOctal = /\d/.test(escape[1]);
    return String.fromCharCode(isOctal ? parseInt(escape.slice(1), 8) : parseInt(escape.slice(2), 16));
  },
};

/** `set -x` closes its quotes to write one. */
const shell: Encoding = { escape: /'\\''|'"'"'/g, decode: () => "'" };

const percent: Encoding = {
  // One character at a time: a lead byte and those that continue it.
  escape: /%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}/gi,
  decode: (escape) => Buffer.from(escape.replaceAll("%", ""), "hex").toString(),
};

const html: Encoding = {
  escape: /&(?:amp|lt|gt|quot|apos|#\d{1,6}|#x[\da-fA-F]{1,5});/g,
  decode: (escape) =>
    ENTITIES[escape.slice(1, -1)] ?? String.fromCodePoint(Number(`0${escape.slice(2, -1)}`)),
};

const base64: Encoding = {
  escape: /[A-Za-z\d+/]{8,}={0,2}/g,
  decode: (run) => Buffer.from(run, "base64").toString(),
};

export const ENCODINGS: readonly Encoding[] = [backslash, shell, percent, html, base64];

export type Span = readonly [start: number, end: number];

/** Text, and where each span of it stood before it was decoded. */
export interface Decoded {
  readonly text: string;
  source(span: Span): Span;
}

/** Undoes one encoding. Undefined if the text holds none of it. */
export function decoded(from: Decoded, { escape, decode }: Encoding): Decoded | undefined {
  const escapes: { was: Span; is: Span }[] = [];
  let shift = 0;
  const text = from.text.replace(escape, (written, at: number) => {
    const plain = decode(written);
    escapes.push({ was: [at, at + written.length], is: [at + shift, at + shift + plain.length] });
    shift += plain.length - written.length;
    return plain;
  });
  if (escapes.length === 0) return undefined;

  function origin(index: number): Span {
    const { was, is } = escapes.findLast(({ is }) => is[0] <= index) ?? { was: [0, 0], is: [0, 0] };
    const at = index - is[1] + was[1];
    return index < is[1] ? was : [at, at + 1];
  }
  return { text, source: ([start, end]) => from.source([origin(start)[0], origin(end - 1)[1]]) };
}

export function percentDecoded(text: string): string {
  return text.replace(percent.escape, percent.decode);
}
