import assert from "node:assert/strict";
import { until } from "../support/bellhop.ts";
import { Fleet } from "../support/fleet.ts";
import { groupCases, grouping } from "../support/group_cases.ts";
import { NatsCluster } from "../support/nats.ts";
import { sideBySide } from "../support/steps.ts";

Deno.test("groups on NATS", async (t) => {
  await using cluster = new NatsCluster();
  await cluster.start();
  await groupCases(t, (index) => ({ journal: { url: cluster.urls, name: `case${index}` } }));
  await sideBySide(t, "three workers that race for one key close each group once", async () => {
    await using fleet = new Fleet();
    fleet.configure({
      journal: { url: cluster.urls },
      listeners: [grouping(fleet, { max: 10, wait: "1h" }, { concurrency: 8 })],
    });
    const workers = await fleet.workers(3);
    const numbers = Array.from({ length: 200 }, (_, index) => index);
    await Promise.all(numbers.map((n) => workers[n % 3].publish("job", { n })));
    const groups = () => fleet.bodies("job").map((body) => body.split(" ").slice(1).map(Number));
    await until(() => groups().length >= 20);
    for (const { process } of workers) await process.stop();
    assert.deepEqual(groups().map(({ length }) => length), Array(20).fill(10));
    assert.deepEqual(groups().flat().sort((a, b) => a - b), numbers);
  });
});
