import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { gzipSync } from "node:zlib";
import { Webhook } from "standardwebhooks";
import { assertFailed, assertSucceeded } from "../support/dispatch.ts";
import { assertForwardSurvives } from "../support/forward_cases.ts";
import { logging, Site } from "../support/intake.ts";
import { RawClient, requestHead } from "../support/raw_client.ts";
import { Receiver } from "../support/receiver.ts";

const TOKEN = "our-own-t0ken";
const forward = (event: string, url: string, keys = {}) => (
  { event, triggers: [{ type: "forward", url, ...keys }] }
);

Deno.test("Stripe's signature holds after forward, through waiting, a crash, parking and replay", () =>
  assertForwardSurvives());

Deno.test("forward sends the method, query, headers and bytes that came, less those that are ours", async () => {
  await using receiver = new Receiver();
  const own = { scheme: "token", query: "key", secret: "the-hooks-own" };
  await using site = await Site.serving({
    http: { token: TOKEN, hooks: { in: { keep_request: true }, own: { keep_request: true, verify: own } } },
    listeners: [
      forward("in", `${receiver.url}/to?tenant=ours`, { headers: { "X-Set": "ours" } }),
      forward("own", receiver.url),
    ],
  });
  const head = requestHead("PUT /hooks/in?a=%F6+1&tenant=theirs&a=2", {
    "Authorization": `Basic ${btoa(`:${TOKEN}`)}`,
    "Proxy-Authorization": "Basic eDp5",
    "Connection": "Upgrade, X-Hop",
    "Upgrade": "h2c",
    "X-Hop": "1",
    "Transfer-Encoding": "chunked",
    "User-Agent": "sender/1",
    "X-City": "Köln",
    "X-Set": "theirs",
    "X-Twice": "1",
    "x-twice": "2",
  });
  using client = await RawClient.open(site.url, `${head}2\r\n a\r\n0\r\n\r\n`);
  assert.equal(await client.status(), 202);
  const [{ method, path, body, headers }] = await receiver.waitFor(1);
  assert.deepEqual([method, path, body], ["PUT", "/to?tenant=ours&a=%F6+1&a=2", " a"]);
  const { accept: _, "accept-encoding": _encoding, "accept-language": _language, ...others } = headers;
  assert.deepEqual(others, {
    "host": new URL(receiver.url).host,
    "content-length": "2",
    "user-agent": "sender/1",
    "x-city": "K\xc3\xb6ln",
    "x-set": "ours",
    "x-twice": "1, 2",
  });

  const target = `/hooks/own?key=${own.secret}&b=1`;
  await site.post(target, 1, { "authorization": "Bearer for-the-receiver", "x-original-uri": target });
  const [, second] = await receiver.waitFor(2);
  assert.deepEqual([second.path, second.headers.authorization], ["/?b=1", "Bearer for-the-receiver"]);
  await site.stop();
  const journal = site.read("data/journal.db");
  assert.ok(journal.includes("for-the-receiver"));
  for (const secret of [TOKEN, btoa(`:${TOKEN}`), own.secret, "eDp5"]) {
    assert.ok(!journal.includes(secret), secret);
  }
});

Deno.test("a compressed request is verified and forwarded packed, and other triggers see only its payload", async () => {
  const got = Promise.withResolvers();
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    got.resolve([Object.fromEntries(request.headers), Buffer.from(await request.bytes())]);
    return new Response();
  });
  await using receiver = new Receiver();
  const secret = btoa("0123456789abcdef01234567");
  const hook = { keep_request: true, verify: { scheme: "github", secret: "x" } };
  await using site = await Site.serving({
    http: { token: TOKEN, hooks: { in: hook } },
    listeners: [
      forward("in", `http://127.0.0.1:${server.addr.port}`, { sign: { secret } }),
      logging("in", { name: "log" }),
      {
        event: "in",
        name: "others",
        triggers: ["webhook", "post"].map((type) => ({ type, url: receiver.url })),
      },
    ],
  });
  const packed = gzipSync('{"a": 1}');
  const signature = `sha256=${createHmac("sha256", "x").update(packed).digest("hex")}`;
  await site.post("/hooks/in", packed, {
    "content-encoding": "gzip",
    "x-hub-signature-256": signature,
    "webhook-id": "theirs",
    "referer": "https://sender.example/",
  });
  const [headers, body] = await got.promise;
  assert.deepEqual([body, headers["content-encoding"], headers["x-hub-signature-256"]], [
    packed,
    "gzip",
    signature,
  ]);
  new Webhook(secret).verify(body, headers, { jsonParse: false });

  const plain = { event_type: "in", sequence: 1, identifier: {}, payload: { a: 1 } };
  assert.deepEqual(await site.logged("log", 1), [plain]);
  const [webhook, post] = (await receiver.waitFor(2)).map(({ body }) => JSON.parse(body));
  assert.deepEqual([webhook, post.data], [plain, { identifier: {}, payload: { a: 1 } }]);
  assert.doesNotMatch((await site.succeed("events", "show", "in@1")).stdout, /sha256=/);
});

Deno.test("check says when forward has no request to send", async () => {
  await using site = new Site({
    http: { hooks: { in: {} } },
    listeners: [forward("in", "http://app.example")],
  });
  assertFailed(await site.run(["check"]), "triggers[0] needs keep_request: true in http.hooks.in");
  site.configure({ listeners: [forward("in", "http://app.example")] });
  assert.match((await site.succeed("check")).stderr, /triggers\[0\] has a request to send only/);
  site.configure({
    http: { hooks: { in: { keep_request: true } } },
    listeners: [forward("in", "http://app.example")],
  });
  assert.doesNotMatch((await site.succeed("check")).stderr, /warning/);
});

Deno.test("a dry run names the kept headers, and shows none of their values", async () => {
  await using site = new Site();
  site.write("in.yaml", { listeners: [forward("in", "http://app.example/secret-path")] });
  const dryRun = (more: object) => {
    site.write("in.ndjson", JSON.stringify({ event_type: "in", ...more }));
    return site.run(["dispatch", "in.yaml", "--input", "in.ndjson", "--dry-run"]);
  };
  const headers = [["Content-Type", "text/plain"], ["Stripe-Signature", "t=1"]];
  const result = await dryRun({ request: { method: "PUT", query: "k=v", headers, base64: btoa("abcd") } });
  assertSucceeded(result);
  assert.deepEqual(result.stdout.split("\n").map((line) => line.trim()), [
    "in #1 forward[0]: PUT http://app.example/***",
    "Content-Type: text/plain",
    "Stripe-Signature: ***",
    "User-Agent: bellhop/0.1.0",
    "4 bytes, as they came",
    "",
  ]);
  assert.match((await dryRun({})).stdout, /would fail: forward: the notification has no kept request/);
});
