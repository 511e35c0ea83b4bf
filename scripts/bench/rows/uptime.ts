import { load } from "../../../src/config/load.ts";
import { subjectsOf } from "../../../src/probes/subject.ts";
import { type Span, startsIn } from "../../../src/util/spans.ts";
import { openJournal } from "../../../src/store/open.ts";
import { systemClock } from "../../../src/util/clock.ts";
import { DAY, MINUTE, SECOND } from "../../../src/util/duration.ts";
import { writePast } from "../../../tests/support/uptime_past.ts";
import { usageOf } from "../measure.ts";
import { inMegabytes, inSeconds, type Line, speedLine, whole } from "../report.ts";
import type { Bench } from "../row.ts";
import { expectOutputLines } from "../workloads.ts";

const PERIOD = 10 * SECOND;
const MOST_MEGABYTES = 100;

/** Log-normal around 20 ms, with one sample in a hundred anywhere up to a second. */
function latency(): number {
  const normal = Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());
  return Math.random() < 0.01 ? SECOND * Math.random() : 20 * Math.exp(0.4 * normal);
}

const drawn = new Map<string, number[]>();

/** One of a hundred days or hours of samples. Drawing all afresh would take minutes. */
function latencies(_time: number, length: number): number[] {
  const key = `${length} ${Math.floor(100 * Math.random())}`;
  return drawn.getOrInsertComputed(key, () => Array.from({ length: length / PERIOD }, latency));
}

export async function uptime(bench: Bench): Promise<Line[]> {
  using site = bench.newSite();
  const [replicas, now] = [bench.size(1000), Date.now()];
  const services = [{
    scope: "bench",
    name: "api",
    replicas,
    probes: { readiness: { tcp_socket: { port: 8080 } } },
  }];
  const file = site.write("bench.yaml", { data_dir: "data", services });
  const config = load({ files: [file], env: () => undefined });
  const context = {
    settings: config.journal,
    dataDir: site.path("data"),
    clock: systemClock,
    log(): void {},
  };
  const journal = await openJournal(context);
  const watched: Span = [now - 90 * DAY, now];
  const incidents = startsIn(watched, 7 * DAY).slice(1).map((time): Span => [time, time + MINUTE]);
  await writePast(journal, subjectsOf(config.services), { watched: [watched], incidents, latencies });
  await journal.close();
  const megabytes = Deno.statSync(site.path("data/journal.db")).size / 1e6;
  const usage = await usageOf(site.startToFile(["--config", file, "uptime", "--since", "90d"]));
  await expectOutputLines(site, replicas);
  return [speedLine({
    work: `Disk for 90 days of uptime of ${whole(replicas)} probes`,
    ours: `To report it: ${inSeconds(usage.seconds)}, ${inMegabytes(usage.megabytes)}`,
    against: "",
    result: megabytes,
    show: inMegabytes,
    atMost: true,
    mustReach: MOST_MEGABYTES,
  })];
}
