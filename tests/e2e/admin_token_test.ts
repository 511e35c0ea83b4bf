import assert from "node:assert/strict";
import { assertFailed, assertHides } from "../support/dispatch.ts";
import { Site } from "../support/intake.ts";
import { RawClient, requestHead } from "../support/raw_client.ts";

const [token, admin_token] = ["sender-t0ken", "admin-t0ken"];
const hooks = { in: {} };
const SENDERS_ROUTES = [
  "POST /hooks/in",
  "GET /",
  "GET /api/status",
  "GET /metrics",
  "POST /api/failed/1/retry",
];
const ADMIN_ROUTES = [
  ...[
    "/sign-in",
    "/history",
    "/history/a@1",
    "/parked",
    "/parked/1",
    "/probe",
    "/silences",
    "/activity",
    "/api/events",
    "/api/events/a@1",
    "/api/failed",
    "/api/failed/1",
    "/api/actions",
    "/api/actions/1",
  ]
    .flatMap((path) => [`GET ${path}`, `HEAD ${path}`]),
  ...[
    "failed/1/drop",
    "failed/retry",
    "failed/drop",
    "events/a@1/replay",
    "listeners/a/pause",
    "listeners/a/resume",
    "silences/a/b",
  ]
    .map((path) => `POST /api/${path}`),
  "DELETE /api/silences/a/b",
];

const bearer = (value: string) => ({ Authorization: `Bearer ${value}` });

/** Each refusal that the routes give, and "open" for any other answer. */
async function answers(site: Site, lines: string[], headers: Record<string, string> = {}) {
  const seen = new Set();
  for (const line of lines) {
    using client = await RawClient.open(site.url, requestHead(line, { "Content-Length": 0, ...headers }));
    const status = await client.status();
    seen.add(status === 401 || status === 403 ? status : "open");
  }
  return [...seen].join();
}

/** For no token, the senders' and the admin's in turn: the senders' routes, and then the others. */
async function access(site: Site) {
  const rows = [];
  for (const headers of [{}, bearer(token), bearer(admin_token)]) {
    rows.push(
      `${await answers(site, SENDERS_ROUTES, headers)} ${await answers(site, ADMIN_ROUTES, headers)}`,
    );
  }
  return rows;
}

const signed = { ...hooks, signed: { verify: { scheme: "github", secret: "x" } } };
const CASES: [string, object, string[]][] = [
  ["neither token", {}, ["open open", "open open", "open open"]],
  ["token alone", { token }, ["401 401", "open 403", "401 401"]],
  ["admin_token alone", { admin_token }, ["open 401", "open 401", "open open"]],
  ["admin_token alone, exposed", { admin_token, hooks: signed }, ["401 401", "401 401", "open open"]],
  ["both tokens", { token, admin_token }, ["401 401", "open 403", "open open"]],
];
for (const [name, http, expected] of CASES) {
  Deno.test(`who may, with ${name}`, async () => {
    await using site = await Site.serving({ http: { hooks, ...http } });
    assert.deepEqual(await access(site), expected);
    assertHides(await site.daemon.stop(), admin_token);
  });
}

Deno.test("other web pages reach no admin route, but may link to a page", async () => {
  await using site = await Site.serving({ http: { admin_token, hooks } });
  const foreign = { ...bearer(admin_token), "Sec-Fetch-Site": "cross-site" };
  assert.equal(await answers(site, ADMIN_ROUTES, { ...foreign, "Sec-Fetch-Dest": "empty" }), "403");
  const link = { ...foreign, "Sec-Fetch-Dest": "document" };
  assert.equal(
    await answers(site, ["GET /", "GET /sign-in", "GET /parked", "GET /history/a@1"], link),
    "open",
  );
  assert.equal(
    await answers(site, ["GET /api/failed", "GET /ping/a/b", "POST /api/failed/drop"], link),
    "403",
  );
  assert.equal(await answers(site, [...SENDERS_ROUTES, ...ADMIN_ROUTES], { Host: "rebound.example" }), "403");
});

Deno.test("a browser that is refused gets a page, and is asked for the admin token", async () => {
  await using site = await Site.serving({ http: { token, admin_token } });
  const open = (path: string, headers = {}) =>
    site.request(path, { headers: { accept: "text/html,*/*", ...headers }, redirect: "manual" });
  const refused = await open("/");
  assert.equal(refused.status, 401);
  assert.match(refused.body, /<h1>Not signed in<\/h1>[^]*the token is missing or wrong/);
  const sender = await open("/sign-in", bearer(token));
  assert.match(sender.headers.get("www-authenticate")!, /^Basic /);
  assert.match(sender.body, /http\.admin_token/);
  assert.equal((await open("/sign-in", bearer(admin_token))).headers.get("location"), "./");
  assert.equal((await site.post("/events", {}, { accept: "text/html, */*" })).body.code, "UNAUTHORIZED");
});

Deno.test("check knows admin_token, and config dump hides it", async () => {
  await using site = new Site({ http: { token, admin_token: token } });
  assertFailed(await site.run(["check"]), "http.admin_token must differ from http.token");
  site.configure({ http: { admin_token: "" } });
  assertFailed(await site.run(["check"]), "http.admin_token is empty");
  site.configure({ http: { listen: ":8700", admin_token, hooks } });
  const { stdout, stderr } = await site.succeed("check");
  assert.match(stdout + stderr, /http\.hooks\.in: takes only http\.admin_token/);
  assertHides(await site.succeed("config", "dump"), admin_token);
});
