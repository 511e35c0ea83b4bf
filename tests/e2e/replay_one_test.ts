import assert from "node:assert/strict";
import { Scene, sequences } from "../support/aviso/scene.ts";
import { lines, until } from "../support/bellhop.ts";
import { assertFailed } from "../support/dispatch.ts";
import { forwarding, logging, payloadsOf, Site } from "../support/intake.ts";
import { carriedOut, statusOf } from "../support/operator.ts";
import { Receiver } from "../support/receiver.ts";

const listeners = (url: string) => [
  forwarding("order", url, { name: "billing" }),
  logging("order", { name: "large", where: { payload: { gt: 1 } } }),
];

Deno.test("events replay runs one notification with no daemon, and settles its parked copy", async () => {
  await using receiver = new Receiver([400, 400, 400]);
  await using site = await Site.serving({ listeners: listeners(receiver.url) });
  await site.publish("order", 1, 2);
  await site.untilParked(2);
  await site.logged("large", 1);
  await site.stop();
  const [first, second] = await site.parked();

  assertFailed(
    await site.run(["events", "replay", "order@2", "--listener", "billing"]),
    /billing: failed: .*400/,
  );
  assert.deepEqual((await site.parked()).map(({ attempts }) => attempts), [1, 2]);
  const { stdout } = await site.succeed("events", "replay", "order@2");
  assert.deepEqual(lines(stdout).map((line) => JSON.parse(line)), [
    { id: "order@2", listener: "billing", outcome: "delivered", settled: [second.id] },
    { id: "order@2", listener: "large", outcome: "delivered", settled: [] },
  ]);
  assert.deepEqual(await site.parked(), [first]);
  const { outcome, deliveries } = JSON.parse((await site.succeed("events", "show", "order@2")).stdout);
  const { attempts } = deliveries.find(({ listener }: { listener: string }) => listener === "billing");
  assert.deepEqual([outcome, attempts.map(({ status }: { status: number }) => status)], ["delivered", [
    400,
    400,
    200,
  ]]);
  assert.deepEqual(payloadsOf(receiver.bodies), [1, 2, 2, 2]);
  assert.equal((await site.logged("large", 2)).length, 2);

  assertFailed(await site.run(["events", "replay", "order@9"]), "there is no event order@9");
  assertFailed(
    await site.run(["events", "replay", "order@1", "--listener", "large"]),
    "does not pass the filter of large",
  );
  assertFailed(
    await site.run(["events", "replay", "order@1", "--listener", "biling"]),
    'did you mean "billing"',
  );
});

Deno.test("the daemon replays an event, and settles a copy that is parked or waits", async () => {
  await using receiver = new Receiver([
    400,
    new Response(null, { status: 503, headers: { "retry-after": "600" } }),
  ]);
  const billing = {
    name: "billing",
    event: "order",
    triggers: [{ type: "webhook", url: receiver.url, retry_for: "1h" }],
  };
  await using site = await Site.serving({ listeners: [billing] });
  await site.publish("order", 1, 2);
  await until(async () => (await statusOf(site)).waiting.count === 1);
  const { subject, state } = await carriedOut(site, "/api/events/order@1/replay");
  assert.deepEqual([subject, state], ["order@1 through billing", "done"]);
  await carriedOut(site, "/api/events/order%402/replay?listener=billing");
  const { parked, waiting, deliveries: [{ delivered, failed }] } = await statusOf(site);
  assert.deepEqual([parked.count, waiting.count, delivered, failed], [0, 0, 2, 0]);

  await site.publish("unheard", 1);
  for (const [id, status] of [["order@9", 404], ["order", 400], ["unheard@3", 409]] as const) {
    assert.equal((await site.post(`/api/events/${id}/replay`, "")).status, status, id);
  }
});

Deno.test("replay takes a duration, and identifiers narrow a listener's own", async () => {
  await using site = new Site({ listeners: [{ name: "eu", event: "order", identifiers: { region: "eu" } }] });
  for (const params of ["region=eu,n=1", "region=eu,n=2", "region=us,n=2"]) {
    await site.succeed("notify", `event=order,${params}`);
  }
  const replayed = async (...args: string[]) => sequences((await site.succeed("replay", ...args)).stdout);
  assert.deepEqual(await replayed("--from", "7d"), [1, 2]);
  assert.deepEqual(await replayed("--from", "7d", "--until", "1d"), []);
  assert.deepEqual(await replayed("--from", "0", "--listener", "eu", "--identifier", "n=2"), [2]);
  assert.deepEqual(await replayed("--from", "0", "--listener", "eu", "--identifier", "region=us"), []);
  assert.match(
    (await site.run(["replay", "--from", "0", "--identifier", "n=2"])).stderr,
    /give --listener NAME/,
  );
});

Deno.test("the Aviso server is asked for the narrower filter", async () => {
  await using scene = await Scene.create();
  for (const step of ["6", "12"]) scene.aviso.publish({ identifier: { class: "od", step } });
  const { stdout, stderr } = await scene.run([
    "replay",
    "--from",
    "900y",
    "--listener",
    "mars",
    "--identifier",
    "step=12",
  ]);
  assert.deepEqual(sequences(stdout), [2], stderr);
  assert.match(JSON.stringify(scene.aviso.requests.at(-1)!.body), /step/);
});
