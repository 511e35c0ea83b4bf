import assert from "node:assert/strict";
import { Fleet } from "../support/fleet.ts";
import { NatsCluster } from "../support/nats.ts";
import { byStripe } from "../support/providers.ts";

Deno.test("a provider's id and a repeat_key tell a repeat that reaches another worker", async () => {
  await using cluster = new NatsCluster();
  await cluster.start();
  await using fleet = new Fleet();
  const hooks = {
    stripe: { verify: { scheme: "stripe", secret: "whsec_a" } },
    own: { repeat_key: "payload.id" },
  };
  fleet.configure({
    journal: { url: cluster.urls },
    http: { listen: "127.0.0.1:0", token: "t0ken", hooks },
    listeners: Object.keys(hooks).map((event) => fleet.listener(event)),
  });
  const workers = await fleet.workers(2);
  for (const hook of Object.keys(hooks)) {
    for (const [turn, id] of ["a", "a", "b"].entries()) {
      const headers = { authorization: "Bearer t0ken", ...await byStripe(JSON.stringify({ id }), "whsec_a") };
      assert.equal(await workers[turn % 2].post(`/hooks/${hook}`, { id }, headers), 202);
    }
    assert.deepEqual(await fleet.delivered(hook, 2), ['{"id":"a"}', '{"id":"b"}']);
  }
});

Deno.test("glob, contains, exists and paths in brackets choose among a hook's requests", async () => {
  await using cluster = new NatsCluster();
  await cluster.start();
  await using fleet = new Fleet();
  const listener = fleet.listener("push", {
    identifiers: { ref: { glob: "refs/tags/*" } },
    where: { 'payload["a.b"]': { contains: "x" }, "payload.l[0]": { exists: true } },
    order_by: "payload.l[0]",
  });
  fleet.configure({
    journal: { url: cluster.urls },
    http: { listen: "127.0.0.1:0", hooks: { push: { identifiers: { ref: "payload.ref" } } } },
    listeners: [listener],
  });
  const [worker] = await fleet.workers(1);
  const wanted = { "a.b": ["x"], l: [1], ref: "refs/tags/v1" };
  for (const change of [{ ref: "refs/heads/main" }, { "a.b": ["xy"] }, { l: [] }, {}]) {
    assert.equal(await worker.post("/hooks/push", { ...wanted, ...change }), 202);
  }
  assert.deepEqual(await fleet.delivered("push", 1), [JSON.stringify(wanted)]);
});
