// The status is not ok while bellhop refuses work or makes no progress.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { until } from "../support/bellhop.ts";
import { forwarding, JOURNAL, logging, Site, upTo } from "../support/intake.ts";
import { held, Receiver } from "../support/receiver.ts";

const status = async (site: Site) => (await site.request("/api/status")).body;
const commandStatus = async (site: Site) => JSON.parse((await site.succeed("status")).stdout);
const post = (site: Site, payload: unknown) =>
  site.post("/api/v1/notification", { event_type: "mars", identifier: {}, payload });

async function assertProblem(site: Site, pattern: RegExp): Promise<void> {
  const has = ({ ok, problems }: { ok: boolean; problems: string[] }) =>
    !ok && problems.some((problem) => pattern.test(problem));
  await until(async () => has(await status(site)), () => `${pattern}\n${site.daemon.stderr}`);
  await until(async () => has(await commandStatus(site)));
  assert.match((await site.request("/metrics")).body, /^bellhop_ok 0$/m);
  assert.match((await site.request("/")).body, pattern);
}

Deno.test("a full journal is a problem until it has room", async () => {
  await using site = await Site.serving({ journal: { max_size: "1MiB" } });
  while ((await post(site, "x".repeat(50_000))).status === 200);
  await assertProblem(site, /the journal is full/);
  site.configure({ journal: { max_size: "2MiB" } });
  site.daemon.signal("SIGHUP");
  await until(async () => (await status(site)).ok);
});

Deno.test("one body that is larger than the journal leaves no lasting problem", async () => {
  await using site = await Site.serving({ journal: { max_size: "1MiB" } });
  assert.equal((await post(site, "x".repeat(2_000_000))).status, 503);
  await until(async () => (await status(site)).ok);
});

Deno.test("parked deliveries are named when they fill the journal", async () => {
  await using receiver = new Receiver();
  receiver.otherwise = () => 404;
  const listeners = [forwarding("mars", receiver.url)];
  await using site = await Site.serving({ journal: { max_size: "1MiB" }, listeners });
  for (let count = 1; (await post(site, "x".repeat(50_000))).status === 200; count++) {
    await site.untilParked(count);
  }
  await assertProblem(site, /the journal is full, and parked deliveries take \d+% of it/);
});

Deno.test("a removed journal is a problem before any request comes", async () => {
  await using site = await Site.serving({});
  Deno.removeSync(site.path(JOURNAL));
  await assertProblem(site, /was removed or replaced/);
});

Deno.test("a disk that takes no more is a problem", async () => {
  await using site = new Site();
  await site.listen([], "trap '' XFSZ; ulimit -f 400");
  while ((await post(site, "x".repeat(50_000))).status === 200);
  await assertProblem(site, /journal\.db failed/);
});

Deno.test("a daemon that cannot write its status is not taken at its last word", async () => {
  await using site = new Site({ listeners: [logging("mars")] });
  await site.listen([], "trap '' XFSZ");
  await until(async () => (await commandStatus(site)).daemons.length === 1);
  await site.spawn(["prlimit", "--fsize=100", `--pid=${site.daemon.pid}`]).exit();
  await post(site, 1);
  await until(async () => /cannot report its status/.test((await commandStatus(site)).problems));
});

Deno.test("failed pruning is a warning", async () => {
  await using site = await Site.serving({ journal: { retention: "1s" } });
  using database = new DatabaseSync(site.path(JOURNAL), { timeout: 5000 });
  database.exec("CREATE TRIGGER keep BEFORE DELETE ON notifications BEGIN SELECT RAISE(FAIL, 'kept'); END");
  await site.publish("mars", 1);
  await site.daemon.waitForStderr(/"WARN".*pruning failed: .*kept/);
});

Deno.test("a listener that is stuck is a problem until it moves", async () => {
  const first = held();
  await using receiver = new Receiver([first.reply]);
  await using site = await Site.serving({
    listeners: [forwarding("mars", receiver.url, { stalled_after: "200ms" })],
  });
  await site.publish("mars", ...upTo(25));
  await assertProblem(site, /listener mars makes no progress: it is stuck at webhook\[0\]/);
  first.release();
  await until(async () => (await status(site)).ok);
});

Deno.test("lag counts only what is not finished, in a backlog of any size", async () => {
  const first = held();
  await using receiver = new Receiver([first.reply]);
  await using site = await Site.serving({
    listeners: [forwarding("mars", receiver.url, { concurrency: 4 })],
  });
  await site.publish("mars", ...upTo(21));
  await receiver.waitFor(21);
  await until(async () => (await status(site)).listeners[0].lag === 1);
  first.release();
  await site.stop();
  using database = new DatabaseSync(site.path(JOURNAL));
  database.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 90000)
    INSERT INTO notifications (event, time, body) SELECT iif(i % 3, 'mars', 'other'), 0, '' FROM n`);
  assert.equal((await commandStatus(site)).listeners[0].lag, 60_000);
});
