// The small languages of `notify PARAMS` and `--identifier`.
import { reasonOf, UsageError } from "../util/errors.ts";
import { type Json, type JsonObject, parseJson } from "../util/json.ts";

export interface Publication {
  readonly event_type: string;
  readonly identifier: JsonObject;
  readonly payload?: Json;
}

const CLOSERS: Record<string, string> = { "{": "}", "[": "]" };

export function jsonArgument(text: string, name: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    throw new UsageError(`${name}: ${reasonOf(error)}`, `Text needs double quotes in JSON: "like this".`);
  }
}

/** Splits on the commas that are outside brackets and quotes. */
function splitEntries(params: string): string[] {
  const entries: string[] = [];
  const expected: string[] = [];
  let start = 0;
  let inQuotes = false;
  for (let at = 0; at < params.length; at++) {
    const char = params[at];
    if (inQuotes && char === "\\") at++;
    else if (char === '"') inQuotes = !inQuotes;
    else if (inQuotes) continue;
    else if (char in CLOSERS) expected.push(CLOSERS[char]);
    else if ("}]".includes(char) && expected.pop() !== char) {
      throw new UsageError(`the parameters have an unmatched ${char} at character ${at + 1}`);
    } else if (char === "," && expected.length === 0) {
      entries.push(params.slice(start, at));
      start = at + 1;
    }
  }
  if (inQuotes || expected.length > 0) {
    throw new UsageError(`the parameters lack a closing ${inQuotes ? '"' : expected.at(-1)}`);
  }
  return [...entries, params.slice(start)].map((entry) => entry.trim()).filter(Boolean);
}

/** Adds `key=text` or `key:=JSON` to `pairs`. `read` gives the value of the first form. */
function addPair(pairs: Map<string, Json>, entry: string, read: (text: string, key: string) => Json): void {
  const equals = entry.indexOf("=");
  const isJson = entry[equals - 1] === ":";
  const key = entry.slice(0, Math.max(0, isJson ? equals - 1 : equals)).trim();
  if (key === "") throw new UsageError("each parameter must be KEY=VALUE or KEY:=JSON");
  if (pairs.has(key)) throw new UsageError(`${key} is given twice`);
  const text = entry.slice(equals + 1);
  pairs.set(key, isJson ? jsonArgument(text, key) : read(text, key));
}

/** The values of repeated `--identifier` flags. */
export function parseIdentifierFlags(flags: readonly string[]): JsonObject {
  const pairs = new Map<string, Json>();
  for (const flag of flags) addPair(pairs, flag, (text) => text);
  return Object.fromEntries(pairs);
}

function parameterValue(written: string, key: string): Json {
  const text = written.trim();
  if (key === "data" || (key !== "event" && /^[[{]/.test(text))) return jsonArgument(text, key);
  return /^".*"$/s.test(text) ? text.slice(1, -1) : text;
}

export function parsePublication(params: string, identifierFlags: readonly string[] = []): Publication {
  const pairs = new Map<string, Json>();
  for (const entry of splitEntries(params)) addPair(pairs, entry, parameterValue);
  for (const [key, value] of Object.entries(parseIdentifierFlags(identifierFlags))) {
    if (key === "event" || key === "data") throw new UsageError(`${key} cannot be given with --identifier`);
    if (pairs.has(key)) throw new UsageError(`${key} is given twice`);
    pairs.set(key, value);
  }
  const { event, data, ...identifier } = Object.fromEntries(pairs);
  if (typeof event !== "string" || event === "") {
    throw new UsageError("the parameters need event=TYPE", "For example: bellhop notify event=mars,class=od");
  }
  return { event_type: event, identifier, ...data !== undefined && { payload: data } };
}
