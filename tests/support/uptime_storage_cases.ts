// What uptime keeps, over more days than a test can wait.
import assert from "node:assert/strict";
import { load } from "../../src/config/load.ts";
import { subjectsOf } from "../../src/probes/subject.ts";
import { uptimeReport } from "../../src/probes/uptime/report.ts";
import { Watch } from "../../src/probes/uptime/watches.ts";
import type { Store } from "../../src/store/store.ts";
import { DAY, HOUR, MINUTE } from "../../src/util/duration.ts";
import { Workspace } from "./bellhop.ts";
import type { JournalScene } from "./journal_scene.ts";
import { writePast } from "./uptime_past.ts";

const NOW = Date.UTC(2026, 5, 1, 12);

function subjects(replicas: number) {
  using space = new Workspace();
  const services = [{ name: "api", replicas, probes: { readiness: { tcp_socket: { port: 8080 } } } }];
  return subjectsOf(load({ files: [space.write("s.yaml", { services })], env: () => undefined }).services);
}

async function figures(journal: Store, length: number) {
  const rows = await uptimeReport(journal, [], () => true, [NOW - length, NOW]);
  return rows.map(({ watched, down, incidents, latency }) => [watched, down, incidents, latency?.p99]);
}

export async function uptimeStorageCases(t: Deno.TestContext, newScene: () => JournalScene): Promise<void> {
  await t.step("90 days are kept, and then nothing is left", async () => {
    await using scene = newScene();
    const journal = await scene.open();
    await writePast(journal, subjects(1), {
      watched: [[NOW - 95 * DAY, NOW - 85 * DAY], [NOW - DAY, NOW]],
      incidents: [[NOW - 93 * DAY, NOW - 92 * DAY], [NOW - 91 * DAY, NOW - 89 * DAY], [
        NOW - HOUR,
        NOW - MINUTE,
      ]],
      latencies: (time) => [time < NOW - 3 * HOUR ? 400 : 100],
    });
    await journal.records.expire(NOW);
    assert.deepEqual(await figures(journal, 90 * DAY), [[6 * DAY, DAY + 59 * MINUTE, 2, 393.2]]);
    assert.deepEqual(await figures(journal, 3 * HOUR), [[3 * HOUR, 59 * MINUTE, 1, 103.5]]);
    const tables = ["watches", "watch_lists", "incidents", "latency"].map((name) =>
      journal.records.table(name)
    );
    assert.ok((await Promise.all(tables.map((table) => table.count()))).every((count) => count > 0));
    await journal.records.expire(NOW + 91 * DAY);
    assert.deepEqual(await Promise.all(tables.map((table) => table.count())), [0, 0, 0, 0]);
  });

  await t.step("hourly rounds count once their rhythm is known, and a missed one leaves a hole", async () => {
    await using scene = newScene();
    const journal = await scene.open();
    const start = NOW - 20 * HOUR;
    await writePast(journal, subjects(1), {
      watched: [[start, start + 1]],
      incidents: [],
      latencies: () => [],
    });
    for (const hour of [0, 1, 2, 3, 5, 6, 19]) {
      await new Watch(journal, subjects(1)).addRound([start + hour * HOUR, start + hour * HOUR + 1]);
    }
    assert.deepEqual(await figures(journal, DAY), [[3 * HOUR + 4, 0, 0, undefined]]);
  });
}
