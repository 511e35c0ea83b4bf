import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { until } from "../support/bellhop.ts";
import { JOURNAL, logging, payloadsOf, Site, upTo } from "../support/intake.ts";
import { held, Receiver } from "../support/receiver.ts";

/** Holds the journal's write lock, as another program would, until the result is disposed of. */
function lock(site: Site): Disposable {
  const database = new DatabaseSync(site.path(JOURNAL), { timeout: 60_000 });
  database.exec("BEGIN IMMEDIATE");
  return database;
}

const post = (site: Site, payload: number) =>
  site.post("/api/v1/notification", { event_type: "in", identifier: {}, payload });

Deno.test("while another process holds the write lock, only writes wait", async () => {
  await using receiver = new Receiver();
  const first = held();
  const backlog = upTo(10);
  // Shorter than a write's wait for the lock, so an attempt cannot outlast a frozen event loop.
  const hurried = { type: "webhook", url: receiver.url, timeout: "4s", retries: 0 };
  await using gate = new Receiver([first.reply]);
  const triggers = [{ type: "webhook", url: gate.url }, hurried];
  await using site = await Site.serving({ listeners: [{ event: "in", triggers }] });
  await site.publish("in", ...backlog);
  // Slow enough that the cursor is being saved while an attempt is under way.
  receiver.otherwise = () => new Promise((resolve) => setTimeout(resolve, 50, 200));
  {
    using _lock = lock(site);
    let isAnswered = false;
    const waiting = post(site, 11).finally(() => isAnswered = true);
    first.release();
    await receiver.waitFor(2);
    for (const path of ["/healthz", "/api/status", "/metrics", "/"]) {
      assert.equal((await site.request(path)).status, 200, path);
    }
    assert.ok(!isAnswered, "the reads waited for the write");

    await receiver.waitFor(backlog.length);
    assert.equal(JSON.parse((await site.succeed("status", "--json")).stdout).listeners.length, 1);
    assert.deepEqual(await site.parked(), []);
    const refused = await waiting;
    assert.equal(refused.status, 503);
    assert.equal((await site.request("/healthz")).status, 200);
    assert.match((await site.request("/api/status")).body.problems.join(), /locked by another process/);
  }
  await site.publish("in", 12);
  await until(async () => (await site.request("/api/status")).body.listeners[0].lag === 0);
  await site.stop();
  assert.deepEqual(payloadsOf(receiver.bodies), [...backlog, 12]);
  assert.deepEqual(await site.parked(), []);
});

Deno.test("a write that waits for a brief lock is stored when the lock ends", async () => {
  await using site = await Site.serving({ listeners: [logging("in")] });
  let waiting;
  {
    using _lock = lock(site);
    waiting = Promise.all(upTo(3).map((payload) => post(site, payload)));
    for (const _ of upTo(5)) assert.equal((await site.request("/api/status")).body.listeners[0].handled, 0);
  }
  assert.deepEqual((await waiting).map(({ status }) => status), [200, 200, 200]);
  assert.deepEqual((await site.logged("in", 3)).map(({ payload }) => payload).sort(), upTo(3));
});
