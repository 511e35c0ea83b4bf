// The one grammar for paths into JSON: `a.b`, `a.0`, `a[0]`, `a["b.c"]` and `a['b.c']`.
import { type Json, tryParseJson, valueAt } from "../util/json.ts";

export interface ValuePath {
  /** As written. Compare or show this, and never the joined keys, which may hold dots. */
  readonly text: string;
  readonly keys: readonly string[];
  /** The reading in which brackets belong to a name, as in a form's `items[0]`. It wins where it exists. */
  readonly literal?: readonly string[];
}

const QUOTED = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'`;
const QUOTED_KEYS = new RegExp(String.raw`\[(?:${QUOTED})\]`, "g");
const SUBSCRIPT = new RegExp(String.raw`\[(\d+|${QUOTED})\]`, "y");

/** Puts `_` for each character of a quoted key, so that a search finds only what stands outside them. */
export function maskQuotedKeys(text: string): string {
  return text.replace(QUOTED_KEYS, (key) => `[${"_".repeat(key.length - 2)}]`);
}

function keyOf(subscript: string): string | undefined {
  if (subscript.startsWith('"')) return tryParseJson(subscript) as string | undefined;
  return subscript.startsWith("'") ? subscript.slice(1, -1) : subscript;
}

/** The keys of what stands between two dots. Other brackets, as in `user[name]`, are part of a name. */
function keysOf(segment: string): string[] {
  const start = segment.indexOf("[");
  if (start < 0) return [segment];
  const keys = start > 0 ? [segment.slice(0, start)] : [];
  for (SUBSCRIPT.lastIndex = start; SUBSCRIPT.lastIndex < segment.length;) {
    const match = SUBSCRIPT.exec(segment);
    const key = match ? keyOf(match[1]) : undefined;
    if (key === undefined) return [segment];
    keys.push(key);
  }
  return keys;
}

/** Reads a path, whatever its root. Undefined if it is empty, or has nothing on one side of a dot. */
export function parsePath(text: string): ValuePath | undefined {
  let end = -1;
  const segments = maskQuotedKeys(text).split(".").map(({ length }) =>
    text.slice(end + 1, end += length + 1)
  );
  if (segments.includes("")) return undefined;
  const keys = segments.flatMap(keysOf);
  const literal = text.split(".");
  const isPlain = keys.length === literal.length && keys.every((key, index) => key === literal[index]);
  return isPlain ? { text, keys } : { text, keys, literal };
}

/** What follows `root` in a path such as `payload.a`. Undefined if the path starts otherwise. */
export function pathBelow(root: string, path: ValuePath | undefined): ValuePath | undefined {
  if (!path?.text.startsWith(root) || path.keys[0] !== root) return undefined;
  const below = { text: path.text.slice(root.length).replace(/^\./, ""), keys: path.keys.slice(1) };
  return path.literal?.[0] === root ? { ...below, literal: path.literal.slice(1) } : below;
}

/** The value at `path`, or undefined. `read` follows keys from a root that is not plain JSON. */
export function followPath<Root>(
  root: Root,
  { keys, literal }: ValuePath,
  read: (root: Root, keys: readonly string[]) => Json | undefined,
): Json | undefined {
  const value = literal && read(root, literal);
  return value === undefined ? read(root, keys) : value;
}

/** The value at `path`, or undefined. */
export function valueAtPath(root: Json | undefined, path: ValuePath): Json | undefined {
  return followPath(root, path, valueAt);
}
