import assert from "node:assert/strict";
import { Workspace } from "../support/bellhop.ts";
import { assertHides, assertSucceeded } from "../support/dispatch.ts";

Deno.test("check warns of a signing secret under 24 bytes", async () => {
  using space = new Workspace();
  const trigger = { type: "post", url: "http://127.0.0.1/", sign: { secret: "{{ env.KEY }}" } };
  space.write("bellhop.yaml", {
    http: { token: "a-token", hooks: { in: { verify: { scheme: "standard-webhooks", secret: "${KEY}" } } } },
    listeners: [{ event: "in", triggers: [trigger] }],
  });
  for (const [bytes, warned] of [[23, ["verify", "sign"]], [24, []]] as const) {
    const key = btoa("k".repeat(bytes));
    const result = await space.run(["check", "bellhop.yaml"], { env: { KEY: `whsec_${key}` } });
    assertSucceeded(result);
    assertHides(result, key);
    const warnings = result.stderr.matchAll(/(\w+)\.secret.* is under 24 bytes/g);
    assert.deepEqual(Array.from(warnings, ([, key]) => key), warned);
  }
});
