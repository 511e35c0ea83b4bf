export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNIT_NAMES: [string, number][] = [
  ["ns nsec nanos", 1e-6],
  ["us µs μs usec", 1e-3],
  ["ms msec millis", 1],
  ["s sec secs second seconds", SECOND],
  ["m min mins minute minutes", MINUTE],
  ["h hr hrs hour hours", HOUR],
  ["d day days", DAY],
  ["w wk wks week weeks", 7 * DAY],
  ["M month months", 2_630_016 * SECOND],
  ["y yr yrs year years", 31_557_600 * SECOND],
];
const UNITS = new Map(UNIT_NAMES.flatMap(([names, ms]) => names.split(" ").map((name) => [name, ms])));

// Keeps `now + duration` a valid date.
const LONGEST = 1000 * UNITS.get("y")!;

export const DURATION_RULE = "must be a duration with a unit, such as 500ms, 30s or 1h30m";

/** Milliseconds in a humantime or Go duration, or undefined if `text` is neither. */
export function parseDuration(text: string): number | undefined {
  const terms = text.trim();
  if (terms === "0") return 0;
  const term = /\s*(\d+(?:\.\d+)?)\s*([a-zA-Zµμ]+)/y;
  let total = 0;
  do {
    const match = term.exec(terms);
    const unit = match && UNITS.get(match[2]);
    if (!unit) return undefined;
    total += Number(match[1]) * unit;
  } while (term.lastIndex < terms.length);
  return total <= LONGEST ? total : undefined;
}

/** Such as `500ms`, `30s` or `1h 30m`. */
export function formatDuration(ms: number): string {
  const parts: string[] = [];
  let rest = Math.round(ms);
  for (const unit of ["d", "h", "m", "s", "ms"]) {
    const size = UNITS.get(unit)!;
    if (rest >= size) parts.push(`${Math.floor(rest / size)}${unit}`);
    rest %= size;
  }
  return parts.join(" ") || "0s";
}
