// `${VAR}` in the values of schedules, services, maintenance, http and journal.
import type { Env } from "../util/env.ts";
import type { Field } from "../model/fields.ts";
import { type Json, mapStrings } from "../util/json.ts";
import type { Place } from "./file.ts";

// The default stops at `$`, so that a line of unclosed references takes linear time.
const REFERENCE = /\$\$\{|\$\{([A-Za-z_]\w*)(?::-([^}$]*(?:\$(?!\{)[^}$]*)*))?\}/g;
const NESTED_DEFAULT = /(?<!\$)\$\{\w+:-[^}]*?\$\{/;

/** Replaces `${VAR}` and `${VAR:-default}` in one pass. `$${` is a literal `${`. */
export function expand(text: string, env: Env, onUnset: (name: string) => void): string {
  return text.replace(REFERENCE, (whole, name?: string, fallback?: string) => {
    if (name === undefined) return "${";
    const value = env(name) ?? fallback;
    if (value === undefined) onUnset(name);
    return value ?? whole;
  });
}

/** Checks what is written at `place` once its variables are expanded. Undefined if it is invalid. */
export function readExpanded<Output>(place: Place, field: Field<Output>, env: Env): Output | undefined {
  const faulty = new Set<string>();
  const value: Json = mapStrings(place.value ?? {}, (text, path) => {
    const report = (message: string): void => {
      faulty.add(String(path));
      place.at(...path).report(message);
    };
    if (NESTED_DEFAULT.test(text)) report("has a ${…} inside the default of another, and they do not nest");
    return expand(text, env, (name) => report(`reads \${${name}}, which is not set`));
  });
  // A value that could not be expanded has had its error.
  const output = place.read(field, value, (path) => !faulty.has(String(path)));
  return faulty.size === 0 ? output : undefined;
}
