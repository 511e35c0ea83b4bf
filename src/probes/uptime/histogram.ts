// Latencies, counted in buckets that each are a tenth wider than the last. Two histograms add up without loss.

/** A number for each bucket in use, in no order: its count times `BUCKETS`, plus its index. */
export type Histogram = number[];

const BUCKETS = 256;
const GROWTH = 1.1;
const SHORTEST_MS = 0.01;

function addEntry(histogram: Histogram, entry: number): void {
  const bucket = entry % BUCKETS;
  const at = histogram.findIndex((each) => each % BUCKETS === bucket);
  if (at < 0) histogram.push(entry);
  else histogram[at] += entry - bucket;
}

export function addSample(histogram: Histogram, ms: number): void {
  const bucket = Math.round(Math.log(ms / SHORTEST_MS) / Math.log(GROWTH));
  addEntry(histogram, BUCKETS + Math.min(Math.max(bucket, 0), BUCKETS - 1));
}

export function addAll(histogram: Histogram, other: Readonly<Histogram>): Histogram {
  for (const entry of other) addEntry(histogram, entry);
  return histogram;
}

/** In milliseconds, each within 5% of a sample's. */
export interface Percentiles {
  readonly p50: number;
  readonly p95: number;
  readonly p99: number;
}

/** Undefined without samples. */
export function percentilesOf(histogram: Readonly<Histogram>): Percentiles | undefined {
  if (histogram.length === 0) return undefined;
  let total = 0;
  const ranks = histogram.toSorted((a, b) => a % BUCKETS - b % BUCKETS)
    .map((entry) => ({ bucket: entry % BUCKETS, rank: total += Math.floor(entry / BUCKETS) }));
  const at = (percent: number): number => {
    const { bucket } = ranks.find(({ rank }) => 100 * rank >= percent * total)!;
    return Number((SHORTEST_MS * GROWTH ** bucket).toPrecision(4));
  };
  return { p50: at(50), p95: at(95), p99: at(99) };
}
