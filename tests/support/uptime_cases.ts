// `bellhop uptime` beside real daemons, on whichever journal is given.
import assert from "node:assert/strict";
import { lines, until } from "./bellhop.ts";
import { reported, Site, SWITCH } from "./probes.ts";

export async function uptimeOf(site: Site, ...args: string[]) {
  const { code, stdout, stderr } = await site.run(["uptime", ...args]);
  assert.equal(code, 0, stderr);
  return lines(stdout).map((line) => JSON.parse(line));
}

const CASES: Record<string, (site: Site, journal: object) => Promise<void>> = {
  async "an incident counts up to now, and neither a kill nor a short retention loses it"(site, journal) {
    site.configure({ probes: { readiness: SWITCH } }, { journal: { ...journal, retention: "1s" } });
    const daemon = await site.listen();
    await until(async () => (await uptimeOf(site))[0].latency_p50_ms > 0);
    site.breakDown();
    await site.alerts(1);
    const [open] = await uptimeOf(site);
    assert.deepEqual([open.pod, open.probe, open.incidents], ["shop-api-0", "readiness", 1]);
    await until(async () => (await uptimeOf(site))[0].down_seconds > open.down_seconds + 1.5);
    await daemon.stop("SIGKILL");

    // Its last renewal lapses, and from then on the figures stand still.
    let killed = open;
    await until(async () => {
      const before = killed;
      [killed] = await uptimeOf(site);
      return killed.watched_seconds === before.watched_seconds;
    });
    assert.ok(killed.uptime > 0 && killed.uptime < 1);

    site.mend();
    const restartedAt = Date.now();
    const second = await site.listen();
    await site.alerts(2);
    await second.stop();
    const ran = (Date.now() - restartedAt) / 1000;
    const [last] = await uptimeOf(site, "shop/*", "--since", "1h");
    assert.equal(last.incidents, 1);
    // A killed daemon counts for a second past its last note, until a later one corrects that.
    assert.ok(last.watched_seconds >= killed.watched_seconds - 1);
    assert.ok(last.watched_seconds <= killed.watched_seconds + ran);
    assert.ok(Math.abs(last.uptime - (1 - last.down_seconds / last.watched_seconds)) < 1e-9);
  },

  async "rounds from cron count the time between them, but for a silence"(site, journal) {
    site.configure({ probes: { readiness: SWITCH } }, { journal });
    await site.run(["probe"]);
    const firstEnded = Date.now();
    const [first] = await uptimeOf(site);
    assert.deepEqual([first.uptime, first.incidents, first.latency_p99_ms > 0], [1, 0, true]);
    site.breakDown();
    await site.run(["probe"]);
    site.mend();
    const thirdBegan = Date.now();
    await site.run(["probe"]);
    await site.run(["silence", "shop/api", "--for", "1h"]);
    await site.run(["probe"]);
    const [row] = await uptimeOf(site);
    assert.ok(row.incidents === 1 && row.uptime > 0 && row.uptime < 1);
    assert.ok(row.watched_seconds >= (thirdBegan - firstEnded) / 1000);
    await site.run(["probe"]);
    await site.run(["silence", "shop/api", "--end"]);
    assert.equal((await uptimeOf(site))[0].watched_seconds, row.watched_seconds);
  },

  async "a reported pod has incidents, and no uptime"(site, journal) {
    site.configure({}, { journal });
    await site.listen();
    for (const [index, transition] of ["failure", "recovery", "failure"].entries()) {
      await site.post("/probes", reported({ transition, transition_id: `id${index}` }));
    }
    const [{ pod, uptime, incidents, latency_p50_ms }] = await uptimeOf(site);
    assert.deepEqual([pod, uptime, incidents, latency_p50_ms], ["shop-api.7c01", null, 2, null]);
  },
};

export async function uptimeCases(t: Deno.TestContext, journalFor: (index: number) => object): Promise<void> {
  for (const [index, [name, run]] of Object.entries(CASES).entries()) {
    await t.step(name, async () => {
      await using site = new Site();
      await run(site, journalFor(index));
    });
  }
}
