import assert from "node:assert/strict";
import { until } from "../support/bellhop.ts";
import { FAILING, Site, SWITCH } from "../support/probes.ts";
import { uptimeCases, uptimeOf } from "../support/uptime_cases.ts";

Deno.test("uptime on SQLite", (t) => uptimeCases(t, () => ({})));

Deno.test("uptime takes patterns, and names bad input", async () => {
  await using site = new Site();
  const probes = { readiness: SWITCH };
  site.configure({}, { services: [{ scope: "prod", name: "api", probes }, { name: "bare", probes }] });
  async function refused(args: string[], code: number, message: RegExp) {
    const result = await site.run(["uptime", ...args]);
    assert.deepEqual([result.code, result.stdout], [code, ""]);
    assert.match(result.stderr, message);
  }
  await refused([], 1, /there is no journal/);
  await site.run(["probe"]);
  const names = async (...args: string[]) => (await uptimeOf(site, ...args)).map(({ name }) => name);
  assert.deepEqual([await names(), await names("prod/*"), await names("bare")], [["api", "bare"], ["api"], [
    "bare",
  ]]);
  const { stdout } = await site.space.terminal("bellhop --config bellhop.yaml uptime prod/api");
  assert.match(
    stdout,
    /^SERVICE +POD .* P99\s+prod\/api +prod-api-0 +readiness +100% +0 +0s +\d+s( +[\d.]+ms){3}\s*$/,
  );
  await refused(["prod/apj"], 1, /no service with probes matches prod\/apj.*prod\/api/);
  await refused(["prod/[a"], 2, /unclosed \[/);
  await refused(["--since", "7"], 2, /--since must be a duration/);
  await refused(["--since", "2999-01-01"], 2, /--since must lie in the past/);
  assert.match((await site.run(["uptime", "--since", "1y"])).stderr, /kept for 90 days/);
});

Deno.test("a badge needs no token, and tells nothing of a service that has not opted in", async () => {
  await using site = new Site();
  const configure = (badge: boolean) =>
    site.configure({}, {
      http: { listen: "127.0.0.1:0", token: "a-token-of-some-length" },
      services: [
        { scope: "shop", name: "api", badge, probes: { readiness: SWITCH } },
        { name: "bare", badge: true, probes: { readiness: FAILING } },
        { scope: "shop", name: "private", probes: { readiness: FAILING } },
      ],
    });
  async function get(path: string) {
    const headers = {
      "Sec-Fetch-Site": "cross-site",
      "Sec-Fetch-Dest": "image",
      Referer: "http://wiki.test/",
    };
    const reply = await fetch(site.url + path, { headers });
    return { status: reply.status, type: reply.headers.get("content-type"), text: await reply.text() };
  }
  configure(true);
  const daemon = await site.listen();
  await until(async () => (await uptimeOf(site)).every(({ uptime }) => uptime !== null));

  const { status, type, text } = await get("/badge/shop/api.svg");
  assert.deepEqual([status, type], [200, "image/svg+xml; charset=utf-8"]);
  assert.match(text, /<title>uptime 30d: 100%<\/title>/);
  assert.doesNotMatch(text, /shop|private/);
  assert.match((await get("/badge/bare.svg?since=7d")).text, /<title>uptime 7d: 0%<\/title>/);
  assert.equal((await get("/badge/bare.svg?since=1y")).status, 400);

  const unknown = await get("/badge/shop/unknown.svg");
  const gist = ({ status, text }: typeof unknown) => [status, text.replace(/"request_id":"[^"]*"/, "")];
  assert.equal(unknown.status, 404);
  assert.deepEqual(gist(await get("/badge/shop/private.svg")), gist(unknown));
  assert.deepEqual(gist(await get("/badge/shop/private.svg?since=1y")), gist(unknown));
  configure(false);
  await site.reload(daemon);
  assert.deepEqual(gist(await get("/badge/shop/api.svg")), gist(unknown));
});
