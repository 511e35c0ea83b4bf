// The small pieces that every section uses. `html` escapes whatever is put into it.
import { html } from "hono/html";
import { formatDuration, SECOND } from "../../util/duration.ts";

export type Html = ReturnType<typeof html>;

/** The worst first. */
const TONES = ["bad", "warn", "quiet", "good"] as const;
export type Tone = typeof TONES[number];

export interface Verdict {
  readonly tone: Tone;
  readonly label: string;
}

/** Each tone has a shape of its own, so that none goes by colour alone. */
export const SHAPES: Record<Tone, { outline: string; mark: string }> = {
  bad: { outline: "M5 .5h6L15.5 5v6L11 15.5H5L.5 11V5z", mark: "M5.5 5.5l5 5m0-5l-5 5" },
  warn: { outline: "M8 .3l8 14.7H0z", mark: "M8 6v3.5M8 12.4v.1" },
  quiet: { outline: "M3 1h10l2 2v10l-2 2H3l-2-2V3z", mark: "M5 8h6" },
  good: { outline: "M8 .5a7.5 7.5 0 100 15 7.5 7.5 0 000-15z", mark: "M4.8 8.3l2.2 2.2 4.2-4.8" },
};

export function icon(tone: Tone): Html {
  const { outline, mark } = SHAPES[tone];
  return html`
    <svg class="icon ${tone}" viewBox="0 0 16 16" aria-hidden="true">
      <path d="${outline}" />
      <path class="mark" d="${mark}" />
    </svg>
  `;
}

export function badge({ tone, label }: Verdict): Html {
  return html`<span class="badge ${tone}">${icon(tone)}${label}</span>`;
}

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

export function number(value: number): string {
  return numbers.format(value);
}

export function latency(ms: number): string {
  return ms < SECOND ? `${number(ms)} ms` : `${number(ms / SECOND)} s`;
}

/** How far `time` is from `now`, in its largest unit. */
export function distance(time: string, now: string): Html {
  const seconds = Math.round(Math.abs(Date.parse(time) - Date.parse(now)) / SECOND);
  const [largest] = formatDuration(seconds * SECOND).split(" ");
  return html`<time datetime="${time}" title="${time}">${largest}</time>`;
}

/** An element id, by which a refresh knows a row again. */
export function rowId(...names: (string | number)[]): string {
  return names.map((name) => encodeURIComponent(String(name).toWellFormed())).join("/");
}

export function worstFirst<Item>(items: readonly Item[], toneOf: (item: Item) => Tone): Item[] {
  const groups = Map.groupBy(items, toneOf);
  return TONES.flatMap((tone) => groups.get(tone) ?? []);
}

const MOST_ROWS = 100;

/** Draws the first `MOST_ROWS` of the items, and says so if there are more. */
export function rows<Item>(
  items: readonly Item[],
  draw: (item: Item) => Html,
  { total = items.length, rest = "bellhop status" } = {},
): Html {
  const drawn = items.slice(0, MOST_ROWS);
  const share = `Showing the first ${drawn.length} of ${number(total)}.`;
  const note = total > drawn.length &&
    html`<p class="note">${share} <code>${rest}</code> lists them all.</p>`;
  return html`<ul>${drawn.map(draw)}</ul>${note}`;
}

export interface Section {
  readonly id: string;
  readonly title: string;
  /** That of its worst row. */
  readonly tone: Tone;
  readonly summary: string;
  readonly tools?: Html;
  readonly body: Html;
}

/** Such as `1 unhealthy · 7 healthy`. */
export function tally(verdicts: readonly Verdict[]): string {
  return [...Map.groupBy(verdicts, ({ label }) => label)]
    .map(([label, { length }]) => `${number(length)} ${label.toLowerCase()}`)
    .join(" · ");
}
