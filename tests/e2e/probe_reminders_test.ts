import assert from "node:assert/strict";
import { until } from "../support/bellhop.ts";
import { assertSucceeded } from "../support/dispatch.ts";
import { reported, Site } from "../support/probes.ts";
import { reminderCases } from "../support/reminder_cases.ts";

Deno.test("reminders on SQLite", (t) => reminderCases(t, () => ({})));

Deno.test("the history does not call a target delivered that waits for its after, or never got its turn", async () => {
  await using site = new Site();
  const [chat, pager] = ["chat", "pager"].map((id) => ({ id, url: `${site.receiver.url}/${id}` }));
  site.configure({ on_probe: { failure: [chat, { ...pager, after: "1h" }], recovery: [chat, pager] } });
  await site.listen();
  const shows = (sequence: number, expected: string) => {
    let seen = "";
    return until(async () => {
      const { stdout } = await site.run(["events", "show", `probe@${sequence}`, "--json"]);
      const deliveries: { outcome: string }[] = JSON.parse(stdout || "{}").deliveries ?? [];
      seen = stdout;
      return deliveries.map(({ outcome }) => outcome).join() === expected;
    }, () => `${expected} in ${seen}`);
  };
  await site.post("/probes", reported());
  await shows(1, "delivered,pending");
  await site.post("/probes", reported({ transition: "recovery" }));
  await shows(1, "delivered,dropped");
  await shows(2, "delivered,dropped");
});

Deno.test("check takes the keys in a manifest, and names those that are wrong", async () => {
  await using site = new Site();
  const url = site.receiver.url;
  const failure = `failure {\n url = "${url}"\n after = "15m"\n repeat = "1h"\n rate = "1/s"\n}`;
  site.space.write("m.hcl", `deployment "shop" "api" {\n on_probe {\n ${failure}\n}\n}\n`);
  assertSucceeded(await site.space.run(["check", "m.hcl"]));
  site.configure({
    on_probe: { failure: { url, repeat: "0s", rate: "fast" }, recovery: { url, after: "1m" } },
  });
  const { stderr } = await site.run(["check"]);
  assert.match(stderr, /failure\.repeat/);
  assert.match(stderr, /failure\.rate.* must be a rate/);
  assert.match(stderr, /recovery\.after.* applies only to a failure target/);
});
