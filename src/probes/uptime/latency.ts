// Rollups of latency. A row holds an hour or a day of a 64th of all series, so the rows are as few for any fleet.
import { DAY, HOUR } from "../../util/duration.ts";
import type { Store, Table } from "../../store/store.ts";
import { addAll, type Histogram } from "./histogram.ts";
import { KEPT } from "./keys.ts";
import { type Span, startOf, startsIn } from "../../util/spans.ts";

export const HOURS_KEPT = 2 * DAY;
const ROLLUPS = [{ unit: HOUR, kept: HOURS_KEPT }, { unit: DAY, kept: KEPT }];

/** By `seriesId`. */
export type Histograms = Record<string, Histogram>;

function latencyTable(journal: Store): Table<Histograms> {
  return journal.records.table("latency");
}

export function shardOf(id: string): string {
  return id[0];
}

function rowKey(shard: string, unit: number, time: number): string {
  return `${unit === DAY ? "day" : "hour"} ${Math.floor(time / unit)} ${shard}`;
}

function merged(rows: readonly (Histograms | undefined)[]): Histograms {
  const sum: Histograms = {};
  for (const row of rows) for (const id in row) addAll(sum[id] ??= [], row[id]);
  return sum;
}

/** Adds one shard's samples to the hour and the day that hold `time`. */
export async function addLatencies(
  journal: Store,
  shard: string,
  time: number,
  samples: Histograms,
): Promise<void> {
  await Promise.all(ROLLUPS.map(({ unit, kept }) =>
    latencyTable(journal).update(
      rowKey(shard, unit, time),
      (old) => merged([old, samples]),
      startOf(time, unit) + unit + kept,
    )
  ));
}

function readRows(
  journal: Store,
  shard: string,
  span: Span,
  unit: number,
): Promise<(Histograms | undefined)[]> {
  return Promise.all(
    startsIn(span, unit).map((time) => latencyTable(journal).get(rowKey(shard, unit, time))),
  );
}

/** One shard's samples up to now, from the start of the hour of `since`, or of its day if the hours are gone. */
export async function latenciesSince(
  journal: Store,
  shard: string,
  since: number,
  now: number,
): Promise<Histograms> {
  const firstDay = startOf(since, DAY) + (now - since > HOURS_KEPT ? 0 : DAY);
  return merged([
    ...await readRows(journal, shard, [since, firstDay], HOUR),
    ...await readRows(journal, shard, [firstDay, now], DAY),
  ]);
}

/** One series' samples in each hour or day of a span. */
export async function latencySteps(
  journal: Store,
  id: string,
  span: Span,
  unit: number,
): Promise<{ start: number; histogram: Histogram }[]> {
  const rows = await readRows(journal, shardOf(id), span, unit);
  return startsIn(span, unit).map((start, index) => ({ start, histogram: rows[index]?.[id] ?? [] }));
}
