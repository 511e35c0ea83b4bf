import assert from "node:assert/strict";
import { JournalScene } from "../support/journal_scene.ts";
import { NatsServer } from "../support/nats.ts";
import { Site, SWITCH } from "../support/probes.ts";
import { uptimeCases, uptimeOf } from "../support/uptime_cases.ts";
import { uptimeStorageCases } from "../support/uptime_storage_cases.ts";
import { until } from "../support/wait.ts";

Deno.test("uptime on NATS", async (t) => {
  await using server = await new NatsServer().start();
  let count = 0;
  const journal = () => ({ url: server.url, name: `case${count++}` });
  await uptimeCases(t, journal);
  await uptimeStorageCases(t, () => new JournalScene(journal()));

  await t.step("two workers count their time and an incident once", async () => {
    await using site = new Site();
    site.configure({ probes: { readiness: SWITCH } }, { journal: journal() });
    const first = await site.listen();
    await site.listen();
    await until(async () => (await uptimeOf(site))[0].watched_seconds > 0);
    const since = Date.now();
    site.breakDown();
    await site.alerts(1);
    await site.more("samples", 80);
    await first.stop("SIGKILL");
    site.mend();
    await until(async () => (await site.transitions()).includes("recovery"));
    const [row] = await uptimeOf(site, "--since", new Date(since).toISOString());
    assert.equal(row.incidents, 1);
    assert.ok(
      row.down_seconds > 0 && row.watched_seconds <= (Date.now() - since) / 1000,
      JSON.stringify(row),
    );
  });
});
