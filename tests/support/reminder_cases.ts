import assert from "node:assert/strict";
import { until } from "./bellhop.ts";
import { FAILING, reported, Site } from "./probes.ts";

const body = { pod: "{{pod}}", transition: "{{transition}}", incident: "{{incident_id}}" };

/** What both journals must do. `settingsFor` gives each case its top-level keys. */
export async function reminderCases(
  t: Deno.TestContext,
  settingsFor: (index: number) => object,
): Promise<void> {
  await t.step(
    "a reported pod is escalated and repeated across kill -9, and a short incident is not told",
    async () => {
      await using site = new Site();
      const target = { url: site.receiver.url, body };
      const configure = (timing: object) =>
        site.configure({ on_probe: { failure: { ...target, ...timing }, recovery: target } }, settingsFor(0));
      configure({ after: "1h" });
      const first = await site.listen();
      for (const changes of [{ pod: "short" }, { pod: "short", transition: "recovery" }, { pod: "long" }]) {
        await site.post("/probes", reported(changes));
      }
      await until(async () => (await site.probes())[0].next_reminder);
      const [{ incident_id: incident }] = await site.probes();
      await first.stop("SIGKILL");
      configure({ after: "1ms", repeat: "300ms" });
      const second = await site.listen();
      await site.alerts(3);
      await site.post("/probes", reported({ pod: "long", transition: "recovery" }));
      await until(async () => (await site.transitions()).includes("recovery"));
      await second.stop();
      const alerts = await site.alerts();
      assert.deepEqual(alerts.pop(), { pod: "long", transition: "recovery", incident });
      for (const alert of alerts) assert.deepEqual(alert, { pod: "long", transition: "failure", incident });
    },
  );

  await t.step("each run of probe sends the reminders that are due, once", async () => {
    await using site = new Site();
    const configure = (timing: object) => {
      const failure = { url: site.receiver.url, body, ...timing };
      site.configure({ probes: { liveness: FAILING }, on_probe: { failure } }, settingsFor(1));
    };
    const counts = [];
    for (const timing of [{ after: "1h" }, { after: "1ms" }, { after: "1ms" }, { repeat: "1ms" }]) {
      configure(timing);
      await site.run(["probe"]);
      counts.push((await site.alerts()).length);
    }
    assert.deepEqual(counts, [0, 1, 1, 2]);
  });
}
