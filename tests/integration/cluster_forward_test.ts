import { assertForwardSurvives } from "../support/forward_cases.ts";
import { NatsCluster } from "../support/nats.ts";

Deno.test("Stripe's signature holds after forward on NATS", async () => {
  await using cluster = new NatsCluster();
  await cluster.start();
  await assertForwardSurvives({ journal: { url: cluster.urls } });
});
