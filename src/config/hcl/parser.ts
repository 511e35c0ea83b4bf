// HCL's syntax, without expressions. Unlike HashiCorp's parser, it lets any blocks and attributes share a line.
import { type ExactNumber, numberFrom } from "../../util/json.ts";
import { MAX_VALUES, ParseError } from "../document.ts";

export type Value =
  & { readonly line: number }
  & (
    | { readonly type: "scalar"; readonly value: null | boolean | number | ExactNumber | string }
    | { readonly type: "list"; readonly items: readonly Value[] }
    | { readonly type: "object"; readonly entries: readonly Entry[] }
    | { readonly type: "call"; readonly name: string; readonly args: readonly Value[] }
  );

/** An attribute, a block, or a member of an object. */
export interface Entry {
  readonly key: string;
  readonly line: number;
  /** Only a block has them, even if it is none. */
  readonly labels?: readonly string[];
  readonly value: Value;
}

export const EXPRESSION = "has an HCL expression, which bellhop does not evaluate: " +
  "write the value itself, with text in quotes and a variable as ${NAME}";
export const FUNCTION = "calls an HCL function, which bellhop does not evaluate: write the value itself";

const MAX_NESTING = 100;

const BLANK = /\s+|(?:#|\/\/)[^\n]*/y;
const NAME = /[\p{L}_][\p{L}\p{N}_-]{0,255}/uy;
const NUMBER = /-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const BARE_VARIABLE = /\$\{[^}\n]*\}/y;
const PLAIN_TEXT = /[^"\\\n]*/y;
const ESCAPE = /\\(?:[nrt"\\]|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})/y;
const HEREDOC = /<<-?[A-Za-z_][\w-]*[^\S\n]*\n/y;
const REST_OF_LINE = /[^\n]*\n?/y;

const ESCAPED: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\" };
const KEYWORDS = new Map([["true", true], ["false", false], ["null", null]]);

/** By the character at which reading stops. */
const USUAL_CAUSES: [RegExp, string][] = [
  [/`/, "remove the Markdown fence"],
  [/['‘’“”]/, "text needs plain double quotes"],
  [/[\p{Cc}\p{Cf}]/u, "remove the invisible character, such as a terminal's colour code"],
];

/** For `<<-`: takes from each line the indentation that they all share. Blank lines do not count. */
function unindented(lines: string[]): string[] {
  const indents = lines.map((line) => line.search(/\S/));
  const shared = indents.reduce((least, indent) => indent < 0 ? least : Math.min(least, indent), Infinity);
  return lines.map((line, index) => indents[index] < 0 ? line : line.slice(shared));
}

class Parser {
  #at = 0;
  #line = 1;
  #depth = 0;
  #values = 0;

  constructor(readonly text: string) {}

  /** Empty at the end. */
  get #next(): string {
    return this.text.charAt(this.#at);
  }

  #advanceTo(end: number): void {
    for (; this.#at < end; this.#at++) if (this.text[this.#at] === "\n") this.#line++;
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.text)?.[0];
    if (found) this.#advanceTo(this.#at + found.length);
    return found;
  }

  #take(char: string): boolean {
    if (this.#next !== char) return false;
    this.#at++;
    return true;
  }

  #invalid(cause: string, line = this.#line): ParseError {
    return new ParseError(`is not valid HCL: ${cause}`, line);
  }

  #unexpected(wanted: string): ParseError {
    if (/[-+*/%?.!<>&|([]/.test(this.#next) || this.text.startsWith("==", this.#at)) {
      return new ParseError(EXPRESSION, this.#line);
    }
    return this.#invalid(USUAL_CAUSES.find(([char]) => char.test(this.#next))?.[1] ?? `expected ${wanted}`);
  }

  #skipBlanks(): void {
    while (true) {
      if (this.#match(BLANK)) continue;
      if (!this.text.startsWith("/*", this.#at)) return;
      const end = this.text.indexOf("*/", this.#at + 2);
      if (end < 0) throw this.#invalid("this comment is not closed");
      this.#advanceTo(end + 2);
    }
  }

  #count(): void {
    if (++this.#values > MAX_VALUES) throw new ParseError(`holds more than ${MAX_VALUES} values`, this.#line);
  }

  /** Reads up to `closer`, whose opening bracket has just been taken. An empty one is the end of the text. */
  #sequence<Item>(closer: string, read: () => Item): Item[] {
    const opened = this.#line;
    if (this.#depth++ > MAX_NESTING) {
      throw new ParseError(`is nested deeper than ${MAX_NESTING} levels`, opened);
    }
    const items: Item[] = [];
    for (this.#skipBlanks(); !this.#take(closer); this.#skipBlanks()) {
      if (this.#next === "") throw this.#invalid(`the bracket on this line has no closing ${closer}`, opened);
      items.push(read());
      this.#skipBlanks();
      const isList = closer === "]" || closer === ")";
      if (!this.#take(",") && isList && this.#next !== closer && this.#next !== "") {
        throw this.#unexpected(`a comma or ${closer}`);
      }
    }
    this.#depth--;
    return items;
  }

  /** The attributes and blocks of the file, or of a block. */
  body(closer: string): Entry[] {
    return this.#sequence(closer, () => {
      const line = this.#line;
      if (this.#next === "}") throw this.#invalid("this } closes nothing");
      const key = this.#word("a name");
      this.#skipBlanks();
      if (this.#take("=")) return { key, line, value: this.#assigned() };
      const labels: string[] = [];
      for (; !this.#take("{"); this.#skipBlanks()) {
        if (this.#line > line || this.#next === "") {
          throw this.#invalid("expected = or { after the name", line);
        }
        this.#count();
        labels.push(this.#word("= or { after the name"));
      }
      this.#count();
      return { key, line, labels, value: { type: "object", line, entries: this.body("}") } };
    });
  }

  #member(): Entry {
    const line = this.#line;
    const key = this.#match(NUMBER) ?? this.#word("a key");
    this.#skipBlanks();
    if (this.#take("=") || this.#take(":")) return { key, line, value: this.#assigned() };
    throw key === "for" ? new ParseError(EXPRESSION, line) : this.#invalid("expected = after the key", line);
  }

  #word(wanted: string): string {
    const word = this.#take('"') ? this.#string() : this.#match(NAME);
    if (word === undefined) throw this.#unexpected(wanted);
    return word;
  }

  #assigned(): Value {
    const line = this.#line;
    this.#skipBlanks();
    // On a later line, a name begins the next attribute.
    if (this.#line > line && !/["[{]/.test(this.#next)) throw this.#invalid("expected a value after =", line);
    return this.#value();
  }

  #value(): Value {
    const line = this.#line;
    this.#count();
    if (this.#take("[")) return { type: "list", line, items: this.#sequence("]", () => this.#value()) };
    if (this.text.startsWith("{{", this.#at)) {
      throw this.#invalid("a value that starts with {{ must be in quotes");
    }
    if (this.#take("{")) return { type: "object", line, entries: this.#sequence("}", () => this.#member()) };
    const heredoc = this.#match(HEREDOC);
    if (heredoc) return { type: "scalar", line, value: this.#heredoc(heredoc, line) };
    const name = this.#match(NAME);
    if (name === undefined) return { type: "scalar", line, value: this.#literal() };
    if (this.#take("(")) return { type: "call", line, name, args: this.#sequence(")", () => this.#value()) };
    const value = KEYWORDS.get(name);
    if (value === undefined) throw new ParseError(EXPRESSION, line);
    return { type: "scalar", line, value };
  }

  #literal(): string | number | ExactNumber {
    const digits = this.#match(NUMBER);
    const value = digits
      ? numberFrom(digits.replace(/^(-?)0+(?=\d)/, "$1"))
      : this.#take('"')
      ? this.#string()
      // voodu replaces variables before it parses, so they need no quotes.
      : this.#match(BARE_VARIABLE);
    if (value === undefined) throw this.#unexpected("a value");
    if (/[\p{L}\d"$]/u.test(this.#next) || (digits && this.#next === ".")) {
      throw this.#invalid(
        'text, such as a duration, must be in quotes, and a quote inside it is written \\"',
      );
    }
    return value;
  }

  /** After the opening quote. */
  #string(): string {
    let text = this.#match(PLAIN_TEXT)!;
    while (!this.#take('"')) {
      if (this.#next !== "\\") throw this.#invalid("this quote is not closed on its line");
      const escape = this.#match(ESCAPE);
      if (!escape) throw this.#invalid("this escape is not known: a backslash is written \\\\");
      text += ESCAPED[escape[1]] ?? String.fromCodePoint(parseInt(escape.slice(2), 16));
      text += this.#match(PLAIN_TEXT);
    }
    // That quote did not end the text: it began one inside `${…}`.
    const opened = text.lastIndexOf("${");
    if (opened > text.lastIndexOf("}") && text[opened - 1] !== "$") {
      throw new ParseError(EXPRESSION, this.#line);
    }
    return text;
  }

  #heredoc(opening: string, opened: number): string {
    const marker = opening.replace(/^<<-?/, "").trim();
    const lines: string[] = [];
    while (true) {
      const line = this.#match(REST_OF_LINE);
      if (!line) throw this.#invalid("this heredoc is not closed by its marker, alone on a line", opened);
      if (line.trim() === marker) return (opening[2] === "-" ? unindented(lines) : lines).join("");
      this.#count();
      lines.push(line);
    }
  }
}

/** The attributes and blocks at the top of the text. Throws a ParseError. */
export function parseHcl(text: string): Entry[] {
  return new Parser(text.replace(/\r\n?/g, "\n")).body("");
}
