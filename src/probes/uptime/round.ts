import { reasonOf } from "../../util/errors.ts";
import type { Runtime } from "../../io/runtime.ts";
import type { Store } from "../../store/store.ts";
import type { Reading } from "../monitor.ts";
import type { Subject } from "../subject.ts";
import { LatencyBatch } from "./latency_batch.ts";
import { Watch } from "./watches.ts";

/** Records what one round of `bellhop probe` watched, and its latencies. Never rejects: alerts matter more. */
export async function recordRound(
  journal: Store,
  readings: ReadonlyMap<Subject, Reading>,
  from: number,
  { clock, log }: Pick<Runtime, "clock" | "log">,
): Promise<void> {
  const batch = new LatencyBatch(from);
  for (const [subject, { sample }] of readings) if (sample?.passed) batch.add(subject, sample.ms);
  await Promise.all([
    // With its last millisecond, which may be the only one that has a verdict.
    new Watch(journal, [...readings.keys()]).addRound([from, clock.now() + 1]),
    batch.write(journal, Infinity),
  ]).catch((error) =>
    log("warn", "uptime.unsaved", `this round is missing from the uptime: ${reasonOf(error)}`)
  );
}
