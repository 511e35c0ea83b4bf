// The plot stretches to any width. Its labels are placed in percent around it, so they keep their size.
import { scaleLinear, scaleUtc } from "d3-scale";
import { area, line } from "d3-shape";
import { html } from "hono/html";
import type { Percentiles } from "../../probes/uptime/histogram.ts";
import { DAY } from "../../util/duration.ts";
import { isoTime } from "../../util/time.ts";
import { type Html, latency } from "./parts.ts";

/** An hour or a day. */
export interface Step {
  readonly start: number;
  readonly percentiles: Percentiles | undefined;
}

const dates = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

function timeLabel(time: number): string {
  return time % DAY === 0 ? dates.format(time) : isoTime(time).slice(11, 16);
}

/** To the two digits that a histogram can vouch for. */
export function roughLatency(ms: number): string {
  return latency(Number(ms.toPrecision(2)));
}

/** The median as a line, in a band that reaches up to the 95th percentile. */
export function latencyChart(steps: readonly Step[], label: string): Html {
  const x = scaleUtc([steps[0].start, steps.at(-1)!.start], [0, 100]);
  const highest = Math.max(1, ...steps.map(({ percentiles }) => percentiles?.p95 ?? 0));
  const y = scaleLinear([0, highest], [100, 0]).nice(3);
  const across = ({ start }: Step): number => x(start);
  const up = (key: keyof Percentiles) => ({ percentiles }: Step): number => y(percentiles![key]);
  const isKnown = ({ percentiles }: Step): boolean => percentiles !== undefined;

  const grid = y.ticks(3).map((ms) =>
    html`
      <line x2="100%" y1="${y(ms)}%" y2="${y(ms)}%" />
      <text class="y" x="-8" y="${y(ms)}%">${latency(ms)}</text>
    `
  );
  const times = x.ticks(4).map((time) =>
    html`<text x="${x(time)}%" y="100%" dy="18">${timeLabel(time.getTime())}</text>`
  );
  const width = 100 / (steps.length - 1);
  const hovers = steps.filter(isKnown).map((step) => {
    const figures = Object.entries(step.percentiles!).map(([key, ms]) => `${key} ${roughLatency(ms)}`);
    const title = html`<title>${timeLabel(step.start)}: ${figures.join(", ")}</title>`;
    return html`<rect x="${across(step) - width / 2}%" width="${width}%" height="100%">${title}</rect>`;
  });
  return html`
    <svg class="chart" role="img" aria-label="${label}">
      ${grid}${times}
      <svg viewBox="0 0 100 100" preserveAspectRatio="none">
        <path class="band" d="${area(across, up("p50"), up("p95")).defined(isKnown)(steps)}" />
        <path class="p95" d="${line(across, up("p95")).defined(isKnown)(steps)}" />
        <path class="p50" d="${line(across, up("p50")).defined(isKnown)(steps)}" />
      </svg>
      ${hovers}
    </svg>
  `;
}
