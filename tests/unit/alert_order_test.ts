import assert from "node:assert/strict";
import { JournalUnavailable } from "../../src/store/store.ts";
import { Rig } from "../support/probe_rig.ts";

/** Puts a pod's failure and its recovery in the outbox, as an earlier process would have left them. */
async function leaveAlerts(rig: Rig, slots = ["failure", "recovery"]) {
  for (const slot of slots) {
    const series = { scope: "shop", name: "api", pod: "api.0", probe: "liveness" };
    const transition = {
      ...series,
      transition: slot,
      transition_id: slot,
      incident_id: "failure",
      timestamp: "2026-01-01T00:00:00Z",
    };
    const order = slot === "failure" ? 1 : 2;
    await rig.journal.table("outbox").update(slot, () => ({ transition, order, settled: [] }));
  }
}

const target = { url: "http://127.0.0.1/alerts", retry_for: "1h" };
const SERVICE = {
  probes: { liveness: { http_get: { url: "http://127.0.0.1/up" } } },
  on_probe: { failure: target, recovery: target },
};

/** The alerts that were attempted, with each run of attempts counted once. */
function attempted(rig: Rig) {
  return rig.requests.filter(({ path }) => path === "/alerts").map(({ body }) => JSON.parse(body!).transition)
    .filter((slot, index, all) => slot !== all[index - 1]);
}

Deno.test("a recovery does not overtake a failure that a reload is putting back in the outbox", async () => {
  await using rig = new Rig();
  // As on NATS, a lease is given up some time after it was asked to be, and the next request comes after that.
  const take = rig.journal.take.bind(rig.journal);
  let released = Promise.resolve();
  rig.journal.take = async (name) => {
    await released;
    const lease = await take(name);
    return lease && {
      ...lease,
      release: () => released = new Promise<void>((done) => rig.clock.after(2000, done)).then(lease.release),
    };
  };
  rig.answers["/alerts"] = 503;
  await leaveAlerts(rig, ["failure"]);
  const prober = rig.start(SERVICE);
  await rig.pass(0.5);
  rig.answers["/alerts"] = 200;
  rig.requests.length = 0;
  await leaveAlerts(rig, ["recovery"]);
  rig.start(SERVICE, prober);
  await rig.pass(20);
  assert.deepEqual(attempted(rig), ["failure", "recovery"]);
});

Deno.test("a recovery does not overtake a failure that could not be read a second time", async () => {
  await using rig = new Rig();
  await leaveAlerts(rig);
  const table = rig.journal.table.bind(rig.journal);
  let hasFailed = false;
  rig.journal.table = (name) => ({
    ...table(name),
    update(key, change) {
      if (key !== "failure" || hasFailed) return table(name).update(key, change);
      hasFailed = true;
      return Promise.reject(new JournalUnavailable("timeout"));
    },
  });
  rig.start(SERVICE);
  await rig.pass(20);
  assert.ok(hasFailed);
  assert.deepEqual(attempted(rig), ["failure", "recovery"]);
});
