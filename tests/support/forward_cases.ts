import assert from "node:assert/strict";
import Stripe from "stripe";
import { until } from "./bellhop.ts";
import { Site } from "./intake.ts";
import { Receiver } from "./receiver.ts";

const SECRET = "whsec_only_for_this_test";

/** Sends events signed by Stripe's package along every way through the journal that `settings` choose. */
export async function assertForwardSurvives(settings: object = {}): Promise<void> {
  await using receiver = new Receiver();
  await using site = await Site.serving({
    ...settings,
    http: {
      token: "t0ken",
      hooks: { in: { verify: { scheme: "stripe", secret: SECRET }, keep_request: true } },
    },
    listeners: [{ event: "in", triggers: [{ type: "forward", url: receiver.url, retry_for: "1h" }] }],
  });
  async function send(id: string, padding = ""): Promise<void> {
    const payload = `{\r\n  "id": "${id}", "object": "event", "z": 1.50, "a": "\\u00e9 é${padding}"\n}\n`;
    const signature = await Stripe.webhooks.generateTestHeaderStringAsync({ payload, secret: SECRET });
    assert.equal((await site.post("/hooks/in", payload, { "stripe-signature": signature })).status, 202);
  }
  const passed: string[] = [];
  const verifying = async ({ body, headers }) => {
    passed.push((await Stripe.webhooks.constructEventAsync(body, headers["stripe-signature"], SECRET)).id);
    return 200;
  };

  receiver.otherwise = verifying;
  await send("direct");
  await send("large", "x".repeat(300_000));
  await until(() => passed.length === 2, () => site.daemon.stderr);

  receiver.otherwise = 400;
  await send("parked");
  await site.untilParked(1);
  receiver.otherwise = 503;
  await send("waited");
  const status = () => site.request("/api/status", { headers: { authorization: "Bearer t0ken" } });
  // What the stored cursor has not passed would come again after the kill.
  await until(async () => {
    const { waiting, listeners } = (await status()).body;
    return waiting.count === 1 && listeners[0].lag === 0;
  }, () => site.daemon.stderr);
  await site.daemon.stop("SIGKILL");

  receiver.otherwise = verifying;
  await site.listen();
  await until(() => passed.includes("waited"), () => site.daemon.stderr);
  await site.succeed("failed", "retry", (await site.parked())[0].id);
  const [first] = await site.stored("in");
  await site.succeed("events", "replay", `in@${JSON.parse(first).sequence}`);
  assert.deepEqual(passed.filter((id) => id !== "waited"), ["direct", "large", "parked", "direct"]);
}
