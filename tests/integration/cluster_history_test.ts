import assert from "node:assert/strict";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { streamInfo } from "../../src/store/nats/setup.ts";
import { historyCases } from "../support/history_cases.ts";
import { NatsCluster, NatsServer } from "../support/nats.ts";

Deno.test("history on NATS", async (t) => {
  await using cluster = new NatsCluster();
  await cluster.start();
  await historyCases(t, (index) => ({ url: cluster.urls, name: `case${index}` }));
});

// A real cluster does this for a few milliseconds only, so the test answers in JetStream's place.
Deno.test("a stream that drops a request while it is being made is asked again", async () => {
  await using server = await new NatsServer({ jetstream: false }).start();
  await using connection = await connect({ servers: server.url });
  let requests = 0;
  connection.subscribe("$JS.API.STREAM.INFO.new", {
    callback(_, message) {
      if (++requests > 1) message.respond(JSON.stringify({ config: { name: "new" }, state: {} }));
    },
  });
  const manager = await jetstreamManager(connection, { checkAPI: false, timeout: 3000 });
  assert.equal((await streamInfo(manager, "new"))?.config.name, "new");
  assert.equal(requests, 2);
});
