import assert from "node:assert/strict";
import "croner";
import { Rig } from "../support/probe_rig.ts";

const API = { scope: "shop", name: "api" };
const job = (keys = {}) => ({
  probes: {
    liveness: { heartbeat: { cron: "30 2 * * *", timezone: "Europe/Berlin", grace: "20s", ...keys } },
  },
});
const reasons = (rig: Rig) => rig.requests.map(({ body }) => JSON.parse(body!).reason);
/** Ten seconds before the job fires, on a Friday. */
const friday = () => new Rig(Date.parse("2026-01-09T01:29:50Z"));

/** Pings at one time, and gives the second at which a daemon that starts at another alerts. */
async function alertAfter(keys: object, pingedAt: string, restartedAt: string): Promise<number | undefined> {
  await using rig = new Rig(Date.parse(pingedAt));
  const first = rig.start(job(keys));
  await first.ping(API);
  await rig.clock.run(first.stop());
  rig.moveWallClock((Date.parse(restartedAt) - rig.clock.now()) / 1000);
  const began = rig.clock.elapsed() / 1000;
  rig.start(job(keys));
  await rig.pass(45);
  return rig.times("/failure").map((at) => at - began)[0];
}

// Berlin skips 02:00 to 03:00 on 29 March 2026, and has that hour twice on 25 October.
const CASES: [string, object, string, string, number | undefined][] = [
  ["is not awaited at the weekend", { cron: "30 2 * * 1-5" }, "01-09T01:31", "01-11T01:29:50", undefined],
  ["is awaited on Monday", { cron: "30 2 * * 1-5" }, "01-09T01:31", "01-12T01:29:50", 30],
  ["whose time spring skips is awaited when the gap ends", {}, "03-28T01:31", "03-29T00:59:50", 30],
  ["is awaited an hour earlier in summer", {}, "03-29T01:01", "03-30T00:29:50", 30],
  ["whose time autumn repeats is awaited the first time", {}, "10-24T00:31", "10-25T00:29:50", 30],
  ["whose time autumn repeats is not awaited again", {}, "10-25T00:31", "10-25T01:29:50", undefined],
  ["is awaited an hour later in winter", {}, "10-25T00:31", "10-26T01:29:50", 30],
  ["that was due while bellhop was down gets time to catch up", {}, "01-09T01:31", "01-10T09:00", 20],
  ["is not awaited again if the clock is set back a little", {}, "01-09T01:31", "01-09T01:29:50", undefined],
  ["is awaited again if the clock is set back by days", {}, "01-09T01:31", "01-02T01:29:50", 30],
];

for (const [title, keys, pingedAt, restartedAt, expected] of CASES) {
  Deno.test(`a job ${title}`, async () => {
    assert.equal(await alertAfter(keys, `2026-${pingedAt}Z`, `2026-${restartedAt}Z`), expected);
  });
}

Deno.test("a ping before the firing is not that run's, and a late one recovers", async () => {
  await using rig = friday();
  const prober = rig.start(job());
  await prober.ping(API);
  await rig.pass(40);
  await prober.ping(API);
  await rig.pass(40);
  assert.deepEqual([rig.times("/failure"), rig.times("/recovery")], [[30], [40]]);
  assert.equal(reasons(rig)[0], "no ping within 20s of the run due at 2026-01-09T01:30:00Z");
});

Deno.test("a run gets max_runtime from its first start, whatever the clock does", async () => {
  for (const keys of [{}, { cron: null, timezone: null, every: "10s" }]) {
    for (const jump of [0, 3600, -3600]) {
      await using rig = friday();
      const prober = rig.start(job({ max_runtime: "1m", ...keys }));
      await rig.pass(15);
      await prober.markStart(API);
      await rig.pass(30);
      rig.moveWallClock(jump);
      await prober.markStart(API);
      await rig.pass(40);
      await prober.markStart(API);
      await rig.pass(5);
      assert.deepEqual([rig.times("/failure"), rig.times("/recovery")], [[75], []]);
      assert.match(reasons(rig)[0], /started at 2026-01-09T01:30:05Z has outlasted max_runtime of 1m$/);
    }
  }
});

Deno.test("without max_runtime a start leaves the deadline alone", async () => {
  await using rig = friday();
  const prober = rig.start(job());
  await rig.pass(15);
  await prober.markStart(API);
  await rig.pass(30);
  assert.deepEqual(rig.times("/failure"), [30]);
});

Deno.test("a clock that is set forward past a firing leaves the job its grace", async () => {
  await using rig = new Rig(Date.parse("2026-01-09T01:00:00Z"));
  rig.start(job());
  await rig.pass(10);
  rig.moveWallClock(3600);
  await rig.pass(40);
  assert.deepEqual(rig.times("/failure"), [30]);
});

Deno.test("a ping counts for its firing though the clock was set back meanwhile", async () => {
  await using rig = friday();
  const prober = rig.start(job());
  await rig.pass(15);
  rig.moveWallClock(-30);
  await prober.ping(API);
  await rig.pass(90);
  assert.deepEqual(rig.requests, []);
});

Deno.test("a start and a ping that a full disk refused still count, and are stored later", async () => {
  await using rig = friday();
  rig.journal.isShared = false;
  const prober = rig.start(job({ max_runtime: "40s" }));
  await rig.pass(15);
  rig.journal.isWritable = false;
  await assert.rejects(prober.markStart(API));
  await rig.pass(30);
  await assert.rejects(prober.ping(API));
  await rig.pass(30);
  rig.journal.isWritable = true;
  await rig.pass(5);
  await rig.clock.run(prober.stop());
  rig.start(job({ max_runtime: "40s" }));
  await rig.pass(60);
  assert.deepEqual(rig.requests, []);
});
