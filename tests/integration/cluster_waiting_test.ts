import assert from "node:assert/strict";
import { until } from "../support/bellhop.ts";
import { Fleet } from "../support/fleet.ts";
import { NatsCluster } from "../support/nats.ts";
import { upTo } from "../support/reloadable.ts";
import { sideBySide } from "../support/steps.ts";
import { waitingCases } from "../support/waiting_cases.ts";

Deno.test("retry_for on NATS", async (t) => {
  await using cluster = new NatsCluster();
  await cluster.start();
  await waitingCases(t, (index) => ({ journal: { url: cluster.urls, name: `case${index}` } }));
  await sideBySide(t, "three workers wait out an outage as one", async () => {
    await using fleet = new Fleet();
    const own = fleet.listener("bellhop", {}, { body_template: '"{{ notification.identifier.kind }}"' });
    fleet.configure({
      journal: { url: cluster.urls },
      listeners: [fleet.listener("job", {}, { retry_for: "1h" }), own],
    });
    const workers = await fleet.workers(3);
    fleet.receiver.otherwise = ({ path }) => path === "/job" ? 503 : 200;
    for (const number of upTo(30).map(Number)) await workers[number % 3].publish("job", number);
    assert.deepEqual(await fleet.delivered("job", 3), ["1", "1", "1"]);
    fleet.receiver.otherwise = 200;
    await until(() => fleet.bodies("job").includes("30"));
    assert.deepEqual(fleet.bodies("job").filter((body) => body !== "1"), upTo(30).slice(1));
    assert.deepEqual(await fleet.delivered("bellhop", 2), ['"down"', '"up"']);
  });
});
