import assert from "node:assert/strict";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { until } from "../support/bellhop.ts";
import { JournalScene } from "../support/journal_scene.ts";
import { NatsServer } from "../support/nats.ts";

Deno.test("the holder of a claim learns that it was taken away, or cannot be renewed", async () => {
  await using server = await new NatsServer().start();
  await using scene = new JournalScene({ url: [server.url], name: "claims" });
  const journal = await scene.open();
  const taken = (await journal.leases.take("taken"))!;
  const connection = await connect({ servers: server.url });
  await (await jetstreamManager(connection)).streams.purge("KV_claims_claims");
  await connection.close();
  const cutOff = (await journal.leases.take("cut off"))!;
  await until(() => taken.lost.aborted);
  assert.equal(cutOff.lost.aborted, false);
  await server.kill();
  await until(() => cutOff.lost.aborted);
  await Promise.all([taken.release(), cutOff.release()]);
});
