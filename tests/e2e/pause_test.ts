import assert from "node:assert/strict";
import { Scene, stopAfter } from "../support/aviso/scene.ts";
import { until } from "../support/bellhop.ts";
import { assertFailed } from "../support/dispatch.ts";
import { forwarding, logging, payloadsOf, Site } from "../support/intake.ts";
import { accepted, statusOf } from "../support/operator.ts";
import { held, Receiver } from "../support/receiver.ts";

Deno.test("a pause outlasts a reload, a kill, listen --once and the retention", async () => {
  await using site = await Site.serving({
    journal: { retention: "1s" },
    listeners: [logging("order"), logging("order", { name: "other" }), logging("mail")],
  });
  assert.equal(JSON.parse((await site.succeed("pause", "order")).stdout).paused, true);
  await site.daemon.waitForStderr("listener order is paused");
  await site.publish("order", 1, 2);
  site.daemon.signal("SIGHUP");
  await site.daemon.waitForStderr("reloaded");
  await site.publish("order", 3);
  await site.publish("mail", 0);
  await site.logged("other", 3);
  await until(async () => (await site.stored("mail")).length === 0);
  const { problems, listeners: [{ state, lag }] } = await statusOf(site);
  assert.deepEqual([problems, state, lag], [["listener order is paused"], "paused", 3]);
  assert.equal((await site.request("/healthz")).status, 200);

  await site.daemon.stop("SIGKILL");
  await site.succeed("listen", "--once");
  assert.equal(JSON.parse((await site.succeed("status")).stdout).listeners[0].state, "paused");
  await site.listen();
  await site.publish("order", 4);
  await site.logged("other", 4);
  assert.deepEqual(await site.logged("order", 0), []);
  await site.succeed("resume", "order");
  assert.deepEqual((await site.logged("order", 4)).map(({ payload }) => payload), [1, 2, 3, 4]);
  assert.deepEqual((await statusOf(site)).problems, []);
  await site.stop();
});

Deno.test("a pause lets the running attempt end, and the next trigger runs at the resume", async () => {
  const slow = held();
  await using receiver = new Receiver([slow.reply]);
  const triggers = ["a", "b"].map((path) => ({ type: "webhook", url: `${receiver.url}/${path}` }));
  await using site = await Site.serving({ listeners: [{ event: "order", triggers }, logging("mail")] });
  await site.publish("order", 1);
  await receiver.waitFor(1);
  await accepted(site, "/api/listeners/order/pause");
  slow.release();
  await until(async () => (await statusOf(site)).deliveries.length === 1);
  await site.publish("mail", 1);
  await site.logged("mail", 1);
  assert.equal(receiver.requests.length, 1);
  await accepted(site, "/api/listeners/order/resume");
  assert.deepEqual((await receiver.waitFor(2)).map(({ path }) => path), ["/a", "/b"]);
});

Deno.test("a pause holds a waiting delivery that is due", async () => {
  await using receiver = new Receiver([
    new Response(null, { status: 503, headers: { "retry-after": "600" } }),
  ]);
  const listener = (more = {}) =>
    forwarding("order", "", { triggers: [{ type: "webhook", url: receiver.url, retry_for: "1h", ...more }] });
  await using site = await Site.serving({ listeners: [listener()] });
  await site.publish("order", 1);
  await until(async () => (await statusOf(site)).waiting.count === 1);
  await accepted(site, "/api/listeners/order/pause");
  const { items: [item], outages } = (await statusOf(site)).waiting;
  assert.deepEqual([item.waits_for, item.next_attempt, outages[0].next_trial], ["turn", null, null]);
  await site.stop();
  // An edit of the trigger makes it due.
  site.configure({ listeners: [listener({ url: `${receiver.url}/mended` })] });
  await site.succeed("listen", "--once");
  assert.equal(receiver.requests.length, 1);
  await site.succeed("resume", "order");
  await site.succeed("listen", "--once");
  assert.deepEqual(payloadsOf(receiver.bodies), [1, 1]);
});

Deno.test("an Aviso listener is paused although its daemon has no journal", async () => {
  await using scene = await Scene.create();
  scene.write("research.yaml", {
    listeners: [{
      name: "research",
      event: "mars",
      identifiers: { class: "od" },
      triggers: [{ type: "echo" }],
    }],
  });
  const daemon = await scene.listen(["research.yaml"]);
  await until(async () => (await scene.run(["pause", "research"])).code === 0);
  await daemon.waitForStderr("listener research is paused");
  scene.aviso.publish();
  assert.equal((await daemon.stop()).stdout, "");
  assert.deepEqual(await scene.once(["research.yaml"]), []);
  const again = scene.start(["listen", "research.yaml"]);
  await again.waitForStderr("listener research is paused");
  assert.equal((await scene.run(["resume", "research"])).code, 0);
  assert.deepEqual(await stopAfter(again, 1), [1]);
});

Deno.test("an Aviso listener that is paused before its first connection starts from then", async () => {
  await using scene = await Scene.create();
  await scene.run(["pause", "mars"]);
  assert.deepEqual(await scene.once(), []);
  scene.aviso.publish();
  await scene.run(["resume", "mars"]);
  assert.deepEqual(await scene.once(), [1]);
});

Deno.test("a misspelt listener is refused", async () => {
  await using site = new Site({ listeners: [logging("order")] });
  for (const command of ["pause", "resume"]) {
    assertFailed(await site.run([command, "ordre"]), 'no listener is named ordre (did you mean "order"?)');
  }
  assert.ok(!site.exists("data/journal.db"));
  await site.listen();
  const { status, body } = await site.post("/api/listeners/ordre/pause", "");
  assert.deepEqual([status, body.message], [404, 'no listener is named ordre (did you mean "order"?)']);
});
