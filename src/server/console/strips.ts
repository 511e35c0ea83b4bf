// Bar charts the size of a word. They are SVG because the page's policy allows no style attribute.
import { html } from "hono/html";
import { REMEMBERED_SAMPLES } from "../../probes/runner.ts";
import type { ProbeStatus } from "../../status/status.ts";
import { type Html, number } from "./parts.ts";

const [WIDTH, HEIGHT] = [240, 26];
const LOWEST_BAR = 3;
// Jitter below this is no news, and must not look like a spike.
const LEAST_FULL_SCALE_MS = 20;

/** For each kind of bar, what it covers of a slot: from and to, measured from the bottom. */
type Bar = [kind: "empty" | "value" | "failed", ...spans: [number, number][]];

const EMPTY: Bar = ["empty", [0, LOWEST_BAR]];
// An exclamation mark.
const FAILED: Bar = ["failed", [0, 4], [7, HEIGHT]];

function valueBar(share: number, highest: number): Bar {
  return ["value", [0, Math.round(LOWEST_BAR + 2 + share * (highest - LOWEST_BAR - 2))]];
}

function strip(bars: readonly Bar[], label: string): Html {
  const slot = WIDTH / bars.length;
  const outlines = { empty: "", value: "", failed: "" };
  bars.forEach(([kind, ...spans], index) => {
    for (const [from, to] of spans) {
      outlines[kind] += `M${index * slot} ${HEIGHT - from}v${from - to}h${slot - 2}v${to - from}z`;
    }
  });
  const paths = Object.entries(outlines).map(([kind, outline]) =>
    html`
      <path class="${kind}" d="${outline}" />
    `
  );
  return html`
    <svg class="strip" viewBox="0 0 ${WIDTH} ${HEIGHT}" preserveAspectRatio="none"
      role="img"><title>${label}</title>${paths}</svg>
  `;
}

export function sampleStrip(samples: ProbeStatus["samples"]): Html {
  const passes = samples.filter(({ passed }) => passed);
  const scale = Math.max(LEAST_FULL_SCALE_MS, ...passes.map(({ latency_ms }) => latency_ms));
  return strip([
    ...Array<Bar>(REMEMBERED_SAMPLES - samples.length).fill(EMPTY),
    ...samples.map(({ passed, latency_ms }) => passed ? valueBar(latency_ms / scale, 0.75 * HEIGHT) : FAILED),
  ], `${passes.length} of the last ${samples.length} samples passed`);
}

export function throughputStrip(counts: readonly number[]): Html {
  const most = Math.max(...counts);
  return strip(
    counts.map((count) => count > 0 ? valueBar(count / most, HEIGHT) : EMPTY),
    `Notifications in each 10 seconds of the last 5 minutes, at most ${number(most)}`,
  );
}
