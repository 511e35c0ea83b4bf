import { NatsCluster } from "../support/nats.ts";
import { reminderCases } from "../support/reminder_cases.ts";

Deno.test("reminders on NATS", async (t) => {
  await using cluster = new NatsCluster();
  await cluster.start();
  await reminderCases(t, (index) => ({ journal: { url: cluster.urls, name: `case${index}` } }));
});
