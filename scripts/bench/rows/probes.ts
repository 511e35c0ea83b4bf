import { setTimeout as pause } from "node:timers/promises";
import { until } from "../../../tests/support/bellhop.ts";
import { expectSuccess, type Site } from "../command.ts";
import { stopwatch } from "../measure.ts";
import { NginxServer } from "../nginx.ts";
import { cpuSeconds, peakMemory } from "../proc.ts";
import { inMegabytes, inSeconds, speedLine, whole } from "../report.ts";
import type { Row } from "../row.ts";

const ROUNDS = 3;
const TOLERANCE = 250;

/**
 * The share of samples that kept to their schedule, given each probe's arrival times. A probe's most punctual
 * sample sets its schedule and so is not counted. One that never came is late.
 */
export function punctuality(arrivals: readonly (readonly number[])[], period: number): number {
  let punctual = 0;
  for (const times of arrivals) {
    const [earliest, ...others] = times.slice(0, ROUNDS).map((time, round) => time - round * period)
      .sort((a, b) => a - b);
    punctual += others.filter((phase) => phase - earliest <= TOLERANCE).length;
  }
  return punctual / (arrivals.length * (ROUNDS - 1));
}

function percent(share: number): string {
  return `${Math.floor(share * 10_000) / 100}%`;
}

export function configureProbes(site: Site, port: number, replicas: number, period: number): void {
  const liveness = { http_get: { path: "/healthz/{{ordinal}}", port }, period: `${period}ms` };
  site.configure({ services: [{ scope: "bench", name: "api", replicas, probes: { liveness } }] });
}

function probesRow(size: number, target: "mustReach" | "goal"): Row {
  return async (bench) => {
    const [count, period] = [bench.size(size), bench.size(10_000)];
    const arrivals = Array.from({ length: count }, (): number[] => []);
    using site = bench.newSite();
    await using service = await NginxServer.start("$request_uri", (path, at) => {
      arrivals[Number(path.slice(path.lastIndexOf("/") + 1))].push(at);
    });
    configureProbes(site, service.port, count, period);
    await using daemon = site.start(["listen"]);
    await until(() => arrivals.some(({ length }) => length > 0), () => `the first sample: ${daemon.stderr}`);
    const [elapsed, cpuAtStart] = [stopwatch(), cpuSeconds(daemon.pid)];
    await pause(ROUNDS * period);
    const load = (cpuSeconds(daemon.pid) - cpuAtStart) / elapsed();
    // The last probes may have begun their schedule late, and still keep to it.
    const isComplete = (): boolean => arrivals.every(({ length }) => length >= ROUNDS);
    while (!isComplete() && elapsed() * 1000 < (ROUNDS + 0.5) * period + TOLERANCE) await pause(TOLERANCE);
    const megabytes = peakMemory(daemon.pid);
    expectSuccess(await daemon.stop());
    return [
      speedLine({
        work: `${whole(count)} HTTP probes, every ${inSeconds(period / 1000)}`,
        ours: `${whole(100 * load)}% of a core, ${inMegabytes(megabytes)}`,
        against: `Their schedule, within ${TOLERANCE} ms`,
        result: punctuality(arrivals, period),
        show: percent,
        [target]: 0.99,
      }),
      speedLine({
        work: "Peak memory for those probes",
        ours: inMegabytes(megabytes),
        against: "",
        result: megabytes,
        show: inMegabytes,
        atMost: true,
        [target]: 300,
      }),
    ];
  };
}

export const probes = probesRow(30_000, "mustReach");

export const manyProbes = probesRow(100_000, "goal");
