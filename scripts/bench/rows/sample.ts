import { freePort, until } from "../../../tests/support/bellhop.ts";
import { expectSuccess } from "../command.ts";
import { isOpen, postAll } from "../load.ts";
import { alternate } from "../measure.ts";
import { NginxServer } from "../nginx.ts";
import { cpuSeconds } from "../proc.ts";
import { type Line, speedLine, whole } from "../report.ts";
import type { Bench } from "../row.ts";
import { configureProbes } from "./probes.ts";

// About the rate that one scraper gets from the exporter.
const SAMPLES_PER_SECOND = 1000;
const PROBES = 2000;

interface Cost {
  /** Processor time for each sample, in seconds. */
  readonly cpu: number;
}

/** Counts samples, and refuses a connection that has served another. */
async function startTarget(): Promise<NginxServer & { samples(): number }> {
  let [samples, reused] = [0, 0];
  const server = await NginxServer.start("$connection_requests", (number) => {
    samples++;
    if (number !== "1") reused++;
  });
  return Object.assign(server, {
    samples(): number {
      if (reused > 0) throw new Error(`${reused} samples came on a used connection`);
      return samples;
    },
  });
}

/** Lets the program `take` samples until it has taken so many in all. Those of the first third warm it up. */
async function costOf(
  pid: number,
  samples: () => number,
  count: number,
  take: (total: number) => Promise<unknown>,
): Promise<Cost> {
  await take(count / 3);
  const before = { cpu: cpuSeconds(pid), samples: samples() };
  await take(count);
  return { cpu: (cpuSeconds(pid) - before.cpu) / (samples() - before.samples) };
}

async function bellhop(bench: Bench, count: number): Promise<Cost> {
  using site = bench.newSite();
  await using target = await startTarget();
  const probes = bench.size(PROBES);
  configureProbes(site, target.port, probes, 1000 * probes / SAMPLES_PER_SECOND);
  await using daemon = site.start(["listen"]);
  const cost = await costOf(
    daemon.pid,
    target.samples,
    count,
    (total) => until(() => target.samples() >= total, () => `${total} samples: ${daemon.stderr}`),
  );
  expectSuccess(await daemon.stop());
  return cost;
}

async function exporter(bench: Bench, count: number): Promise<Cost> {
  using site = bench.newSite();
  await using target = await startTarget();
  const port = freePort();
  const config = site.write("blackbox.json", { modules: { http_2xx: { prober: "http" } } });
  await using server = site.spawn([
    "prometheus-blackbox-exporter",
    `--config.file=${config}`,
    `--web.listen-address=127.0.0.1:${port}`,
  ]);
  await until(() => isOpen(port), () => `blackbox_exporter to start: ${server.stderr}`);
  const path = `/probe?target=http://127.0.0.1:${target.port}/healthz`;
  return await costOf(server.pid, target.samples, count, async (total) => {
    await postAll({ port, path, count: total - target.samples(), clients: 1, body: () => "" });
    await until(() => target.samples() >= total, `${total} samples`);
  });
}

export async function sample(bench: Bench): Promise<Line[]> {
  const count = bench.size(12_000);
  const [ours, peer] = await alternate(bench.runs, () => bellhop(bench, count), () => exporter(bench, count));
  return [speedLine({
    work: "Processor time for an HTTP sample, each on a new connection",
    ours: `${whole(ours.cpu * 1e6)} µs`,
    against: `blackbox_exporter: ${whole(peer.cpu * 1e6)} µs`,
    result: ours.cpu / peer.cpu,
    atMost: true,
    mustReach: 0.5,
    goal: 0.2,
  })];
}
