import type { Usage } from "./measure.ts";

export const whole = (value: number): string => Math.round(value).toLocaleString("en");
export const perSecond = (rate: number): string => `${whole(rate)}/s`;
export const inMegabytes = (megabytes: number): string => `${whole(megabytes)} MB`;
export const times = (ratio: number): string => `${Number(ratio.toPrecision(3))}×`;

/** A rate, with the processor time that each piece of work took. */
export function rateAndCost(rate: number, cpuSecondsEach: number): string {
  return `${perSecond(rate)}, ${whole(cpuSecondsEach * 1e6)} µs each`;
}

export function inSeconds(seconds: number): string {
  return seconds < 1 ? `${whole(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

/** Laid out as `deno fmt` does, so that it can be pasted into the docs. */
export function markdownTable(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const widths = head.map((_, column) => Math.max(...[head, ...rows].map((row) => row[column].length)));
  return [head, widths.map((width) => "-".repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |\n`)
    .join("");
}

export const MISSED = "MISSED";

const HEADS = {
  speed: ["Work", "bellhop", "Against", "Result", "Must reach", "Goal"],
  growth: ["Ten times the", "Sizes", "Time", "Ratio", "Peak memory", "Memory may be"],
  limits: ["Limit", "Given", "Answer", "Time", "Peak memory"],
};

/** One line of one of the tables. */
export interface Line {
  readonly table: keyof typeof HEADS;
  readonly cells: readonly string[];
  readonly verdict: "goal" | "reached" | "short of goal" | typeof MISSED;
}

interface Comparison {
  readonly work: string;
  readonly ours: string;
  readonly against: string;
  readonly result: number;
  readonly show?: (result: number) => string;
  /** Whether less is better. */
  readonly atMost?: boolean;
  readonly mustReach?: number;
  readonly goal?: number;
}

export function speedLine(
  { work, ours, against, result, show = times, atMost, mustReach, goal }: Comparison,
): Line {
  const meets = (target: number): boolean => atMost ? result <= target : result >= target;
  const shown = (target?: number): string =>
    target === undefined ? "" : `${atMost ? "≤ " : ""}${show(target)}`;
  const fallback = mustReach === undefined ? "short of goal" : meets(mustReach) ? "reached" : MISSED;
  return {
    table: "speed",
    cells: [work, ours, against, show(result), shown(mustReach), shown(goal)],
    verdict: goal !== undefined && meets(goal) ? "goal" : fallback,
  };
}

// Ten times, and the noise between two runs.
const MOST_TIME = 13;
export const MOST_MEMORY = { flat: 1.25, bounded: 256 };

/** What passes through must leave memory `flat`. What has to be held, such as a config, must leave it `bounded`. */
export function growthLine(
  what: string,
  sizes: string,
  [small, large]: Usage[],
  memory: keyof typeof MOST_MEMORY,
): Line {
  const ratio = large.seconds / small.seconds;
  const allowed = memory === "flat" ? MOST_MEMORY.flat * small.megabytes : MOST_MEMORY.bounded;
  return {
    table: "growth",
    cells: [
      what,
      sizes,
      `${inSeconds(small.seconds)} → ${inSeconds(large.seconds)}`,
      times(ratio),
      `${whole(small.megabytes)} → ${inMegabytes(large.megabytes)}`,
      `≤ ${inMegabytes(allowed)} (${memory})`,
    ],
    verdict: ratio <= MOST_TIME && large.megabytes <= allowed ? "reached" : MISSED,
  };
}

export const LIMIT_CAP: Usage = { seconds: 5, megabytes: 256 };

export function limitLine(
  { limit, given, answer, isRefused }: { limit: string; given: string; answer: string; isRefused: boolean },
  { seconds, megabytes }: Usage,
): Line {
  return {
    table: "limits",
    cells: [limit, given, answer, inSeconds(seconds), inMegabytes(megabytes)],
    verdict: isRefused && seconds <= LIMIT_CAP.seconds && megabytes <= LIMIT_CAP.megabytes
      ? "reached"
      : MISSED,
  };
}

export function tables(lines: readonly Line[]): string {
  return Object.entries(HEADS).flatMap(([name, head]) => {
    const rows = lines.filter(({ table }) => table === name).map(({ cells, verdict }) => [...cells, verdict]);
    return rows.length > 0 ? [markdownTable([...head, "Verdict"], rows)] : [];
  }).join("\n");
}
