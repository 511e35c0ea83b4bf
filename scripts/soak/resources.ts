import { median } from "../bench/measure.ts";
import { children, descriptors, memory } from "../bench/proc.ts";

export interface Trend {
  readonly resource: string;
  readonly early: number;
  readonly late: number;
  readonly allowed: number;
}

// With fewer, the medians are noise.
const FEWEST_SAMPLES = 40;
// V8 lets its heap grow to about four times what is alive, which under this load takes 100 faults or more.
const FEWEST_MEMORY_SAMPLES = 300;

// The allowances cover a heap that breathes, connections in a pool, and a command that happens to be running.
const RESOURCES = [
  {
    resource: "Memory, MB",
    read: memory,
    allow: (early: number) => 1.25 * early,
    fewest: FEWEST_MEMORY_SAMPLES,
  },
  { resource: "Descriptors", read: descriptors, allow: (early: number) => early + 16 },
  { resource: "Child processes", read: children, allow: (early: number) => early + 1 },
];

export function sampleResources(pid: number): number[] {
  return RESOURCES.map(({ read }) => read(pid));
}

/** Compares the last quarter of the samples with the second. The first is warm-up. */
export function trends(samples: readonly number[][]): Trend[] {
  const quarter = Math.ceil(samples.length / 4);
  return RESOURCES.flatMap(({ resource, allow, fewest = FEWEST_SAMPLES }, index) => {
    if (samples.length < fewest) return [];
    const values = samples.map((sample) => sample[index]);
    const early = median(values.slice(quarter, 2 * quarter));
    return { resource, early, late: median(values.slice(-quarter)), allowed: allow(early) };
  });
}
