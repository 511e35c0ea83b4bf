import { asText, type Json, stringify, tryParseJson } from "../util/json.ts";
import { shorten } from "../util/text.ts";

/** Changes a value. Only `default` turns a missing one, undefined, into something. */
export type Filter = (value: Json | undefined) => Json | undefined;

const HTML_ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

function ifPresent(change: (value: Json) => Json): Filter {
  return (value) => value === undefined ? undefined : change(value);
}

function escaping(special: RegExp): Filter {
  return ifPresent((value) => asText(value).replace(special, (char) => HTML_ENTITIES[char]));
}

/** Drops an entity that the cut would halve, since Telegram refuses a message that holds one. */
function truncate(text: string, limit: number): string {
  const short = shorten(text, limit);
  const last = short.lastIndexOf("&");
  const entity = Object.values(HTML_ENTITIES).find((entity) => last >= 0 && text.startsWith(entity, last));
  return entity && !short.startsWith(entity, last) ? `${short.slice(0, last)}…` : short;
}

/** Each gives its filter, or false if the argument does not suit it. */
const FILTERS: Record<string, (argument: Json | undefined) => Filter | false> = {
  default: (fallback) => fallback !== undefined && ((value) => value ?? fallback),
  truncate: (limit) =>
    typeof limit === "number" && Number.isInteger(limit) && limit > 0 &&
    ifPresent((value) => truncate(asText(value), limit)),
  html: (none) => none === undefined && escaping(/[&<>"]/g),
  // Slack would show `&quot;` as it is.
  slack: (none) => none === undefined && escaping(/[&<>]/g),
  json: (none) => none === undefined && ifPresent(stringify),
};

/** Where the filters start. Aviso allows `|` in a key, so a bare one needs a filter's name after it. */
export const FILTERS_START = new RegExp(`\\s\\||\\|\\s*(?:${Object.keys(FILTERS).join("|")})\\b`);

export const FILTERS_HINT = 'The filters are | default: "text", | truncate: 100, | html, | slack and | json.';

/** Reads `| name: argument | name`. Undefined if that is not what `text` holds. */
export function parseFilters(text: string): Filter[] | undefined {
  const call = /\s*\|\s*(\w+)(?:\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'|[\w.-]+))?/y;
  const filters: Filter[] = [];
  while (call.lastIndex < text.length) {
    const match = call.exec(text);
    if (!match || !Object.hasOwn(FILTERS, match[1])) return undefined;
    const [, name, written] = match;
    const argument = written?.startsWith("'") ? written.slice(1, -1) : written && tryParseJson(written);
    const filter = (written === undefined || argument !== undefined) && FILTERS[name](argument);
    if (!filter) return undefined;
    filters.push(filter);
  }
  return filters;
}
