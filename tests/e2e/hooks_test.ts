import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import examples from "@octokit/webhooks-examples" with { type: "json" };
import { assertFailed, assertHides } from "../support/dispatch.ts";
import { logging, payloadsOf, Site } from "../support/intake.ts";

const FORM = { "content-type": "application/x-www-form-urlencoded" };
const TEXT = { "content-type": "text/plain" };
const GITHUB_SECRET = "It's a Secret to Everybody";
const KEY = Buffer.from("0123456789abcdef01234567");

const serving = (hook: object, http = {}) =>
  Site.serving({ listeners: [logging("in")], http: { hooks: { in: hook }, ...http } });
const signed = (scheme: string, secret: string, keys = {}) =>
  serving({ verify: { scheme, secret }, ...keys }, { token: "t0ken" });

const githubSignature = (body: string | Uint8Array, secret = GITHUB_SECRET) => (
  { "X-Hub-Signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}` }
);

function standardSignature(
  id: string,
  body: string | Uint8Array,
  { age = 0, prefix = "webhook", before = "" } = {},
) {
  const time = String(Math.floor(Date.now() / 1000) - age);
  const digest = createHmac("sha256", KEY).update(`${id}.${time}.`).update(body).digest("base64");
  return {
    [`${prefix}-id`]: id,
    [`${prefix}-timestamp`]: time,
    [`${prefix}-signature`]: `${before}v1,${digest}`,
  };
}

Deno.test("a hook takes JSON, forms and text", async () => {
  await using site = await serving({});
  const cases: [body: string | Uint8Array, headers: object, payload: unknown][] = [
    ['{"a":[1]}', {}, { a: [1] }],
    ['{"a":1}', { "content-type": "Application/vnd.api+JSON; charset=UTF-8" }, { a: 1 }],
    ["", {}, null],
    ["a=1+2&b=%C3%A9&b=&__proto__=x", FORM, JSON.parse('{"a":"1 2","b":["é",""],"__proto__":"x"}')],
    [`payload=${encodeURIComponent('{"a":"x&y"}')}`, FORM, { a: "x&y" }],
    ["payload=words", FORM, { payload: "words" }],
    // As `curl -d` sends them.
    ['{"a":"1+1=2"}', FORM, { a: "1+1=2" }],
    ["disk 90% full & C++ said x=1", FORM, "disk 90% full & C++ said x=1"],
    ["[prod]a=b", FORM, "[prod]a=b"],
    ["$(id) {{ env.HOME }}\r\n", TEXT, "$(id) {{ env.HOME }}\r\n"],
    [Uint8Array.of(0xe9), { "content-type": "text/plain; charset=iso-8859-1" }, "é"],
  ];
  for (const [body, headers] of cases) {
    assert.equal((await site.post("/hooks/in", body, { ...headers })).status, 202);
  }
  const got = await site.logged("in", cases.length);
  assert.deepEqual(got.map(({ payload }) => payload), cases.map(([, , payload]) => payload));
});

Deno.test("a hook refuses bad JSON, deep nesting and bytes that are not text", async () => {
  await using site = await serving({});
  const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
  assert.match((await site.post("/hooks/in", '{"a":}')).body.message, /not valid JSON/);
  assert.match((await site.post("/hooks/in", nested(257))).body.message, /nested deeper than 256/);
  assert.equal((await site.post("/hooks/in", Uint8Array.of(0xff), TEXT)).status, 400);
  assert.equal(
    (await site.post("/hooks/in", "x", { "content-type": "text/plain; charset=none" })).status,
    400,
  );
  assert.equal((await site.post("/hooks/in", nested(256))).status, 202);
  assert.deepEqual((await site.logged("in", 1)).map(({ payload }) => JSON.stringify(payload)), [nested(256)]);
});

Deno.test("identifiers come from headers and the payload, and listeners filter on them", async () => {
  const identifiers = { kind: "header.X-Kind", id: "payload.items.0.id", absent: "payload.no.such" };
  const listeners = [logging("in"), logging("in", { name: "some", identifiers: { kind: "push" } })];
  await using site = await Site.serving({ listeners, http: { hooks: { in: { identifiers } } } });
  await site.post("/hooks/in", '{"items":[{"id":7615917337495251231}]}', { "x-kind": "caf\xC3\xA9" });
  await site.post("/hooks/in", "words", { ...TEXT, "x-kind": "push" });
  await site.logged("in", 2);
  assert.match(site.lines("in.log")[0], /"identifier":\{"id":7615917337495251231,"kind":"café"\}/);
  assert.deepEqual((await site.logged("some", 1)).map(({ identifier }) => identifier), [{ kind: "push" }]);
});

Deno.test("GitHub's signature is checked on the raw bytes, and the token is no substitute", async () => {
  await using site = await signed("github", GITHUB_SECRET);
  const body = '\uFEFF{ "a" : "\\u00e9" }\r\n';
  const refused = [
    {},
    { authorization: "Bearer t0ken" },
    { "X-Hub-Signature-256": "sha256=" },
    githubSignature(body, "another"),
    githubSignature(body.trim()),
  ];
  for (const headers of refused) {
    assert.equal((await site.post("/hooks/in", body, { ...headers, "X-GitHub-Delivery": "1" })).status, 401);
  }
  assert.equal((await site.post("/hooks/in/", "{broken")).status, 401);
  assert.equal(
    (await site.post("/hooks/in", body, { ...githubSignature(body), "X-GitHub-Delivery": "1" })).status,
    202,
  );
  const vector = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
  await site.post("/hooks/in", "Hello, World!", { ...TEXT, "X-Hub-Signature-256": vector });
  assert.deepEqual(payloadsOf(await site.stored("in")), [{ a: "é" }, "Hello, World!"]);
  assertHides(await site.daemon.stop(), GITHUB_SECRET);
});

Deno.test("a Standard Webhooks signature must be right and recent", async () => {
  await using site = await signed("standard-webhooks", `whsec_${KEY.toString("base64")}`);
  const status = async (body: string | Uint8Array, headers: object) =>
    (await site.post("/hooks/in", body, { ...headers })).status;
  assert.equal(await status("0", {}), 401);
  assert.equal(await status("0", standardSignature("a", "1")), 401);
  assert.equal(await status("0", { ...standardSignature("a", "0"), "webhook-id": "b" }), 401);
  assert.equal(await status("0", standardSignature("a", "0", { age: 3600 })), 401);
  assert.equal(await status("0", standardSignature("a", "0", { age: -3600 })), 401);
  assert.equal(await status("1", standardSignature("a", "1", { before: "v1a,AAAA v1,AAAA " })), 202);
  assert.equal(await status("1", standardSignature("a", "1", { age: 60 })), 202);
  assert.equal(await status("2", standardSignature("b", "2", { prefix: "svix" })), 202);
  const latin = Uint8Array.of(0xe9);
  assert.equal(
    await status(latin, { ...standardSignature("c", latin), "content-type": "text/plain;charset=latin1" }),
    202,
  );
  assert.deepEqual(payloadsOf(await site.stored("in")), [1, 2, "é"]);
});

Deno.test("every example payload of GitHub's comes through unchanged", async () => {
  const identifiers = { event: "header.x-github-event", repo: "payload.repository.full_name" };
  await using site = await signed("github", GITHUB_SECRET, { identifiers });
  const sent = examples.flatMap(({ name, examples }) => examples.map((payload) => ({ name, payload })));
  assert.ok(sent.length > 200);
  for (const [index, { name, payload }] of sent.entries()) {
    const json = JSON.stringify(payload);
    const [body, type] = index % 2 ? [json, {}] : [String(new URLSearchParams({ payload: json })), FORM];
    const headers = {
      ...type,
      ...githubSignature(body),
      "X-GitHub-Event": name,
      "X-GitHub-Delivery": `d${index}`,
    };
    assert.equal((await site.post("/hooks/in", body, headers)).status, 202);
  }
  for (const [index, { identifier, payload }] of (await site.logged("in", sent.length)).entries()) {
    assert.deepEqual(payload, sent[index].payload);
    assert.deepEqual([identifier.event, identifier.repo], [sent[index].name, payload.repository?.full_name]);
  }
});

Deno.test("a hook that could not be trusted is a load error", async () => {
  const verify = (scheme: string, secret: unknown) => ({ verify: { scheme, secret } });
  const hooks = {
    empty: verify("github", ""),
    blank: verify("github", "${BLANK}"),
    unset: verify("github", "${UNSET}"),
    absent: verify("github", null),
    prefix: verify("standard-webhooks", "whsec_"),
    words: verify("standard-webhooks", "not base64!"),
    hollow: { verify: null },
    probe: {},
    cookie: { identifiers: { a: "cookie.a" } },
  };
  await using site = new Site({ http: { token: "t0ken", hooks } });
  const result = await site.run(["listen"], { env: { BLANK: " " } });
  for (const name of Object.keys(hooks)) assertFailed(result, `http.hooks.${name}`);
  assertHides(result, "not base64!");
  assert.ok(!site.exists("data"));
});
