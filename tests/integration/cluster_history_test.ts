import { historyCases } from "../support/history_cases.ts";
import { NatsCluster } from "../support/nats.ts";

Deno.test("history on NATS", async (t) => {
  await using cluster = new NatsCluster();
  await cluster.start();
  await historyCases(t, (index) => ({ url: cluster.urls, name: `case${index}` }));
});
