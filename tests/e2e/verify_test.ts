import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { ndjson, run, Workspace } from "../support/bellhop.ts";
import { assertFailed, assertHides, assertSucceeded } from "../support/dispatch.ts";
import { logging, payloadsOf, Site } from "../support/intake.ts";
import { byGitHub, byGitLab, byShopify, bySlack, byStripe } from "../support/providers.ts";
import { Receiver } from "../support/receiver.ts";

const FORM = { "content-type": "application/x-www-form-urlencoded" };
const [OLD, NEW, WRONG] = ["o", "n", "w"].map((letter) => `whsec_${btoa(letter.repeat(32))}`);

const serving = (hooks: Record<string, object>) =>
  Site.serving({
    listeners: Object.keys(hooks).map((name) => logging(name)),
    http: { token: "t0ken", hooks },
  });
const verified = (scheme: string, keys = {}) => ({ verify: { scheme, secret: [NEW, OLD], ...keys } });
const digest = (body: string, secret: string, algorithm = "sha256") =>
  createHmac(algorithm, secret).update(body).digest();

const SENDERS = {
  "github": byGitHub,
  "stripe": byStripe,
  "slack": bySlack,
  "shopify": byShopify,
  "gitlab": (body, secret, age) => byGitLab(body, secret, crypto.randomUUID(), age),
  "standard-webhooks": (body, secret, age) => byGitLab(body, secret, crypto.randomUUID(), age),
  "hmac": (body, secret) => ({ "X-Signature": digest(body, secret).toString("hex") }),
};
const TIMED = ["stripe", "slack", "gitlab", "standard-webhooks"];

Deno.test("each scheme takes what its sender signs with any listed secret, and nothing else", async () => {
  await using site = await serving(Object.fromEntries(
    Object.keys(SENDERS).map((name) => [name, verified(name, name === "hmac" && { header: "X-Signature" })]),
  ));
  const body = '{ "city" : "Köln\\u00e9" }\r\n';
  for (const [name, sign] of Object.entries(SENDERS)) {
    const post = (headers) => site.post(`/hooks/${name}`, body, headers);
    const assertRefused = async (headers, reason: RegExp) => {
      const reply = await post(headers);
      assert.equal(reply.status, 401, name);
      assert.match(reply.body.message, reason, name);
    };
    await assertRefused({ authorization: "Bearer t0ken" }, /header is missing/);
    await assertRefused(await sign(body, WRONG), /matches no secret/);
    await assertRefused(await sign(body.trim(), NEW), /matches no secret/);
    if (TIMED.includes(name)) {
      await assertRefused(await sign(body, NEW, 310), /5m \d+s behind our clock/);
      await assertRefused(await sign(body, NEW, -400), /ahead of our clock/);
      await assertRefused(await sign(body, WRONG, 310), /matches no secret/);
    }
    for (const headers of [await sign(body, NEW), await sign(body, OLD, 200)]) {
      assert.equal((await post(headers)).status, name === "slack" ? 200 : 202, name);
    }
    assert.deepEqual(payloadsOf(await site.stored(name)), [{ city: "Kölné" }, { city: "Kölné" }], name);
  }
  assertHides(await site.daemon.stop(), NEW.slice(6));
});

Deno.test("Stripe may sign with several secrets, and its event id tells a repeat", async () => {
  await using site = await serving({ in: verified("stripe") });
  const status = async (body: string, age: number, change = (header: string) => header) => {
    const header = change((await byStripe(body, NEW, age))["Stripe-Signature"]);
    return (await site.post("/hooks/in", body, { "Stripe-Signature": header })).status;
  };
  assert.equal(await status('{"id":"evt_1"}', 9, (all) => `${all.replace(",", ",v1=00,")},v0=00`), 202);
  assert.equal(await status('{"id":"evt_1","pending_webhooks":2}', 0), 202);
  assert.equal(await status('{"id":"evt_2"}', 0), 202);
  assert.equal(await status('{"id":"evt_3"}', 0, (all) => all.replace("v1=", "v0=")), 401);
  assert.equal(await status('{"id":"evt_3"}', 0, (all) => all.replace(/t=\d+,/, "")), 401);
  assert.deepEqual(payloadsOf(await site.stored("in")), [{ id: "evt_1" }, { id: "evt_2" }]);
});

Deno.test("Slack gets its challenge back, and an empty 200 for the rest", async () => {
  await using site = await serving({ in: verified("slack") });
  const post = async (body: string, headers = {}) => {
    const reply = await site.post("/hooks/in", body, { ...bySlack(body, NEW), ...headers });
    return [reply.status, reply.body];
  };
  const challenge = '{"type":"url_verification","challenge":"<b>3eZ"}';
  assert.equal((await site.post("/hooks/in", challenge)).status, 401);
  assert.deepEqual(await post(challenge), [200, { challenge: "<b>3eZ" }]);
  assert.deepEqual(await post('{"event_id":"Ev1"}'), [200, ""]);
  assert.deepEqual(await post('{"event_id":"Ev1"}', { "X-Slack-Retry-Num": "1" }), [200, ""]);
  assert.deepEqual(await post("command=%2Fdeploy&text=a+b", FORM), [200, ""]);
  assert.deepEqual(await post(`payload=${encodeURIComponent('{"type":"shortcut"}')}`, FORM), [200, ""]);
  // Slack does not sign its test of the certificate.
  assert.equal((await site.post("/hooks/in", "ssl_check=1&command=%2Fnever", FORM)).status, 200);
  assert.deepEqual(payloadsOf(await site.stored("in")), [
    { event_id: "Ev1" },
    { command: "/deploy", text: "a b" },
    { type: "shortcut" },
  ]);
});

Deno.test("Shopify's webhook id tells a repeat, under both spellings of its headers", async () => {
  await using site = await serving({ in: verified("shopify") });
  for (
    const [body, id, prefix] of [["1", "a", "X-"], ["2", "a", "X-"], ["3", "b", "X-"], ["4", "c", ""], [
      "5",
      "c",
      "",
    ]]
  ) {
    const reply = await site.post("/hooks/in", body, {
      [`${prefix}Shopify-Hmac-Sha256`]: byShopify(body, NEW)["X-Shopify-Hmac-Sha256"],
      [`${prefix}Shopify-Webhook-Id`]: id,
      [`${prefix}Shopify-Event-Id`]: "one-action",
    });
    assert.equal(reply.status, 202);
  }
  assert.deepEqual(payloadsOf(await site.stored("in")), [1, 3, 4]);
});

Deno.test("GitLab may show a secret token, or sign, or both", async () => {
  await using site = await serving({ in: verified("gitlab", { secret: ["plain words", NEW] }) });
  const status = async (body: string, headers) => (await site.post("/hooks/in", body, headers)).status;
  const token = { "X-Gitlab-Token": "plain words", "X-Gitlab-Event-UUID": "shared by recursive hooks" };
  assert.equal(await status("0", {}), 401);
  assert.equal(await status("0", { "X-Gitlab-Token": "plain" }), 401);
  assert.equal(await status("1", { ...token, "Idempotency-Key": "a" }), 202);
  assert.equal(await status("1", { ...token, "Idempotency-Key": "a" }), 202);
  assert.equal(await status("2", { ...token, ...byGitLab("2", WRONG, "b") }), 202);
  assert.equal(await status("3", { "X-Gitlab-Token": "retired", ...byGitLab("3", NEW, "c") }), 202);
  assert.deepEqual(payloadsOf(await site.stored("in")), [1, 2, 3]);
});

Deno.test("hmac takes an algorithm, an encoding and a prefix", async () => {
  await using site = await serving({
    a: verified("hmac", { header: "X-Sig", algorithm: "sha1", prefix: "sha1=" }),
    b: verified("hmac", { header: "X-Sig", algorithm: "sha512", encoding: "base64" }),
  });
  const [sha1, sha512] = [digest("1", NEW, "sha1").toString("hex"), digest("1", NEW, "sha512")];
  const cases = [
    ["a", `sha1=${sha1}`, 202],
    ["a", `sha1=${sha1.toUpperCase()}`, 202],
    ["a", sha1, 401],
    ["a", "sha1=", 401],
    ["a", `sha1=${sha1}zz`, 401],
    ["b", sha512.toString("base64"), 202],
    ["b", sha512.toString("base64url"), 202],
    ["b", sha512.toString("hex"), 401],
  ] as const;
  for (const [hook, value, status] of cases) {
    assert.equal((await site.post(`/hooks/${hook}`, "1", { "x-sig": value })).status, status, value);
  }
});

Deno.test("a hook's token opens that hook alone, and is kept nowhere", async () => {
  const secret = "s3cret+of/the=hook";
  await using site = await serving({
    query: {
      verify: { scheme: "token", secret, query: "key" },
      identifiers: { a: "query.a", uri: "header.x-original-uri" },
      keep_request: true,
    },
    header: { verify: { scheme: "token", secret, header: "X-Key" }, keep_request: true },
    bearer: { verify: { scheme: "token", secret, header: "Authorization" } },
  });
  const cases = [
    [`/hooks/query?a=1&key=${encodeURIComponent(secret)}`, {}, 202],
    [`/hooks/query?key=${secret}`, { "x-original-uri": `/in?key=${secret}&b=2` }, 202],
    [`/hooks/query?key=${secret}x`, {}, 401],
    ["/hooks/query?key=", {}, 401],
    ["/hooks/query", { key: secret, authorization: "Bearer t0ken" }, 401],
    [`/hooks/typo?key=${secret}`, { authorization: "Bearer t0ken" }, 404],
    ["/hooks/header", { "x-key": secret }, 202],
    [`/hooks/header?X-Key=${secret}`, { "x-key": "" }, 401],
    ["/hooks/bearer", { authorization: `Bearer ${secret}` }, 202],
    ["/hooks/bearer", { authorization: `Basic ${btoa(`any:${secret}`)}` }, 202],
    ["/hooks/bearer", { authorization: "Bearer t0ken" }, 401],
    ["/events", { authorization: `Bearer ${secret}` }, 401],
  ] as const;
  for (const [path, headers, status] of cases) {
    assert.equal((await site.post(path, "1", headers)).status, status, path);
  }
  assert.equal((await site.post(`/hooks/query?key=${secret}`, "{broken")).status, 400);
  for (const path of ["/", "/api/status", "/metrics"]) {
    const { body } = await site.request(path, { headers: { authorization: "Bearer t0ken" } });
    assert.doesNotMatch(JSON.stringify(body), /s3cret/);
  }
  const identifiers = (await site.logged("query", 2)).map(({ identifier }) => identifier);
  assert.deepEqual(identifiers, [{ a: "1" }, { uri: "/in?key=***&b=2" }]);
  assertHides(await site.daemon.stop(), "s3cret");
  const files = [...Deno.readDirSync(site.path("data"))].filter(({ isFile }) => isFile);
  assert.ok(files.some(({ name }) => name === "journal.db"));
  for (const { name } of files) assert.ok(!site.read(`data/${name}`).includes("s3cret"), name);
});

Deno.test("repeat_key names a hook's own key, through a kill", async () => {
  await using site = await serving({ a: { repeat_key: "payload.id" }, b: { repeat_key: "header.X-Id" } });
  async function post(hook: string, body: string, headers = {}) {
    const reply = await site.post(`/hooks/${hook}`, body, { authorization: "Bearer t0ken", ...headers });
    assert.equal(reply.status, 202);
  }
  const distinct = ['{"id":9007199254740992}', '{"id":9007199254740993}', '{"id":0}'];
  const keyless = ["{}", '{"id":null}', '{"id":""}'];
  for (const body of [...distinct, ...keyless]) await post("a", body);
  await post("b", "1", { "x-id": "0" });
  await site.daemon.stop("SIGKILL");
  await site.listen();
  for (const body of distinct) await post("a", body, { "Idempotency-Key": "outranked" });
  for (const body of keyless) await post("a", body);
  await post("b", "2", { "x-id": "0" });
  await post("b", "3", { "Idempotency-Key": "0" });
  await post("b", "4", { "Idempotency-Key": "0" });
  assert.equal((await site.stored("a")).length, distinct.length + 2 * keyless.length);
  assert.deepEqual(payloadsOf(await site.stored("b")), [1, 3]);
});

Deno.test("a mistake in verify or repeat_key is a load error that says what is wrong", async () => {
  const cases = {
    a: [verified("strpe"), "did you mean"],
    b: [verified("stripe", { secret: [] }), "is an empty list"],
    c: [verified("stripe", { secret: [NEW, " "] }), "is empty"],
    d: [verified("stripe", { header: "X" }), "is for the schemes hmac and token"],
    e: [verified("hmac"), "header.* is required"],
    f: [verified("hmac", { header: "X", algorithm: "md5" }), "must be one of sha256"],
    g: [verified("token"), "needs one of header and query"],
    h: [verified("token", { header: "X", query: "x" }), "needs one of header and query"],
    i: [verified("standard-webhooks", { secret: [NEW, "not base64!"] }), "must be base64"],
    j: [{ repeat_key: "id" }, "payload.PATH"],
    k: [{ ...verified("token", { header: "X-Key" }), identifiers: { a: "header.x-KEY" } }, "its own secret"],
    l: [{ ...verified("gitlab"), repeat_key: "header.X-Gitlab-Token" }, "its own secret"],
    m: [{ ...verified("token", { query: "key" }), identifiers: { a: "query.key" } }, "its own secret"],
    n: [{ verify: { secret: NEW } }, "scheme.* is required"],
  };
  const hooks = Object.fromEntries(Object.entries(cases).map(([name, [hook]]) => [name, hook]));
  await using site = new Site({ http: { token: "t0ken", hooks } });
  const result = await site.run(["check"]);
  assertFailed(result, "http.hooks");
  for (const [name, [, message]] of Object.entries(cases)) {
    assert.match(result.stderr, new RegExp(`http\\.hooks\\.${name}\\b.*${message}`, "i"));
  }
  assertHides(result, NEW.slice(6));
});

Deno.test("a list in sign.secret signs with each, so a receiver may hold either", async () => {
  using space = new Workspace();
  await using receiver = new Receiver();
  const trigger = { type: "post", url: receiver.url, sign: { secret: ["{{ env.NEW }}", OLD] } };
  const file = space.write("bellhop.yaml", { listeners: [{ event: "in", triggers: [trigger] }] });
  const stdin = ndjson({ event_type: "in", sequence: 1, identifier: {}, payload: 1 });
  assertSucceeded(await run(["dispatch", file], { stdin, env: { NEW } }));
  const [{ body, headers }] = await receiver.waitFor(1);
  const verify = (secret: string) =>
    new Webhook(secret).verify(body, Object.fromEntries(new Headers(headers)));
  assert.deepEqual(verify(NEW), verify(OLD));
  assert.throws(() => verify(WRONG), /No matching signature/);
});
