import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { BRISK, reasons, Site } from "../support/probes.ts";
import { Receiver } from "../support/receiver.ts";

Deno.test("http_get sends its method and body, and a redirect keeps or drops them by its status", async () => {
  await using server = new Receiver();
  server.otherwise = ({ path }) =>
    /^\/30\d/.test(path)
      ? new Response(null, { status: Number(path.slice(1)), headers: { location: `/after${path}` } })
      : 200;
  const send = (path: string, keys: object) => ({ http_get: { path, port: server.port, ...keys } });
  await reasons({
    a: send("/mapping", { method: "post", body: { pod: "{{pod}}" } }),
    b: send("/text", { method: "PUT", body: "pïng" }),
    c: send("/typed", { method: "PATCH", body: "a=1", http_headers: { "content-type": "text/x-form" } }),
    d: send("/301", { method: "POST", body: "{}" }),
    e: send("/307", { method: "POST", body: "{}" }),
    f: send("/302", { method: "HEAD" }),
  });
  const sent = server.requests.filter(({ path }) => !path.startsWith("/30"))
    .map(({ method, path, headers, body }) => [path, [method, headers["content-type"], body]]);
  assert.deepEqual(Object.fromEntries(sent), {
    "/mapping": ["POST", "application/json", '{"pod":"a-0"}'],
    "/text": ["PUT", "text/plain; charset=utf-8", "pïng"],
    "/typed": ["PATCH", "text/x-form", "a=1"],
    "/after/301": ["GET", undefined, ""],
    "/after/307": ["POST", "application/json", "{}"],
    "/after/302": ["HEAD", undefined, ""],
  });
});

Deno.test("json reads a reply as servers write it, and quotes it as one short line without secrets", async () => {
  await using server = new Receiver();
  const typed = (body: BodyInit, charset: string) =>
    new Response(body, { headers: { "content-type": `application/json; charset=${charset}` } });
  const replies: Record<string, () => Response> = {
    bom: () => new Response('\ufeff{\r\n"a": "é"\r\n}\r\n'),
    latin: () => typed(Buffer.from('{"a":"é"}', "latin1"), "iso-8859-1"),
    mislabelled: () => typed('{"a":"é"}', "iso-8859-1"),
    wide: () => typed(Buffer.from('{"a":"é"}', "utf16le"), "utf-16le"),
    empty: () => new Response(""),
    missing: () => Response.json([]),
    object: () => Response.json({ a: { password: "hunter22" } }),
    list: () => Response.json({ a: [{ password: "hunter22" }] }),
    digits: () => new Response('{"a":12345678901234567890}'),
    secret: () => Response.json({ a: `${"x".repeat(70)}s3cret-token-value` }),
    long: () => Response.json({ a: `\u202e\n${"y".repeat(500)}` }),
  };
  server.otherwise = ({ path }) => replies[path.slice(1)]();
  const keys = { port: server.port, json: { a: "é" }, http_headers: { "X-Key": "s3cret-token-value" } };
  const is = (seen: string) => `json: a is ${seen}, expected "é"`;
  assert.deepEqual(
    await reasons({
      ...Object.fromEntries(
        Object.keys(replies).map((name) => [name, { http_get: { path: `/${name}`, ...keys } }]),
      ),
      both: { http_get: { path: "/bom", ...keys, body_contains: "é" } },
      lacking: { http_get: { path: "/bom", ...keys, body_contains: "z" } },
    }),
    {
      bom: "",
      latin: "",
      mislabelled: "",
      wide: "",
      empty: "json: the reply is empty",
      missing: is("missing"),
      object: is("an object"),
      list: is("a list of 1"),
      digits: is("12345678901234567890"),
      secret: is(`"${"x".repeat(70)}***"`),
      long: is(`"\\u202e\\n${"y".repeat(70)}…`),
      both: "",
      lacking: "the reply lacks the expected text",
    },
  );
});

Deno.test("max_latency fails a slow reply, and says how slow", async () => {
  await using server = new Receiver();
  server.otherwise = () => pause(100, 200);
  await using site = new Site();
  const limited = (max_latency: string) => ({ ...BRISK, http_get: { url: server.url, max_latency } });
  site.configure({ probes: { liveness: limited("25s"), readiness: limited("50ms") } });
  await site.listen();
  const [{ probe, reason }] = await site.alerts(1);
  assert.equal(probe, "readiness");
  assert.match(reason, /^max_latency: took \d[\w ]*s, more than 50ms$/);
});

Deno.test("{{detail}} is the last line of either output, on a failure, a recovery and a timeout", async () => {
  await using site = new Site();
  const target = { url: site.receiver.url, body: { detail: "{{detail}}", reason: "{{reason}}" } };
  async function round(script: string, timeout = "30s") {
    site.configure({
      probes: { readiness: { ...BRISK, timeout, exec: { command: ["sh", "-c", script] } } },
      on_probe: { failure: target, recovery: target },
    });
    await site.run(["probe"], { env: { DB_PASSWORD: "hunter22" } });
    return (await site.alerts()).at(-1);
  }
  assert.deepEqual(
    await round(
      String.raw`seq 99999; printf '\033[31m"a"\t{{reason}} %s\033[0m\r\n\n' $DB_PASSWORD >&2; exit 2`,
    ),
    {
      detail: '"a" {{reason}} ***',
      reason: "exit code 2",
    },
  );
  assert.deepEqual(await round("echo warning >&2; printf OK"), { detail: "OK", reason: "" });
  assert.deepEqual(await round("printf %0600d 0; sleep 60", "1s"), {
    detail: `${"0".repeat(499)}…`,
    reason: "timeout after 1s",
  });
  assert.deepEqual(await round("true"), { detail: "", reason: "" });
});

Deno.test("the default payload has no detail, even beside a target that shows it", async () => {
  await using site = new Site();
  const { url } = site.receiver;
  site.configure({
    probes: { readiness: { ...BRISK, exec: { command: ["sh", "-c", "echo full; false"] } } },
    on_probe: { failure: [{ url }, { url: `${url}/chat`, body: { text: "{{detail}}" } }] },
  });
  await site.run(["probe"]);
  assert.deepEqual((await site.alerts(2)).map((body) => Object.keys(body).join()).sort(), [
    "kind,scope,name,pod,probe,transition,transition_id,reason,timestamp",
    "text",
  ]);
});

Deno.test("check names conditions that cannot work", async () => {
  await using site = new Site();
  const url = site.receiver.url;
  const cases: [object, string][] = [
    [{ http_get: { url, cert_valid_for: "14d" } }, "cert_valid_for needs HTTPS"],
    [{ http_get: { path: "/", port: 80, cert_valid_for: "14d" } }, "set scheme to https"],
    [{ tcp_socket: { port: 80, cert_valid_for: "14d" } }, "cert_valid_for needs tls: true"],
    [{ http_get: { url, method: "head", json: { a: 1 } } }, "json cannot be used with HEAD"],
    [{ http_get: { url, method: "PSOT" } }, "method must be one of GET"],
    [{ http_get: { url, status: [] } }, "status is an empty list"],
    [{ http_get: { url, status: "2xx" } }, "status must be a whole number from 100 to 599"],
    [{ http_get: { url, json: {} } }, "json needs at least one path"],
    [{ http_get: { url, json: { "a..b": 1 } } }, "is not a path"],
    [{ http_get: { url, json: { db: { lag: 1 } } } }, 'unknown operator "lag"'],
    [{ http_get: { url, follow_redirects: "no" } }, "must be true, false or same_host"],
    [{ http_get: { url, body: 1 } }, "body must be text, or a mapping"],
  ];
  site.configure({}, {
    services: cases.map(([readiness], index) => ({ name: `s${index}`, probes: { readiness } })),
  });
  const { code, stderr } = await site.run(["check"]);
  assert.equal(code, 1);
  for (const [index, [, message]] of cases.entries()) {
    assert.ok(
      stderr.split("\n").some((line) => line.includes(`services[${index}]`) && line.includes(message)),
      `${message} in ${stderr}`,
    );
  }

  site.configure({ probes: { readiness: { http_get: { url, max_latency: "2s" } } } });
  assert.match((await site.run(["check"])).stderr, /max_latency is never reached: the probe's timeout of 1s/);
});

Deno.test("a manifest takes the same keys, and redis keeps tls beside its usual port", async () => {
  await using site = new Site();
  site.receiver.otherwise = () => Response.json({ status: "UP", db: { lag: 42 } }, { status: 401 });
  site.space.write(
    "shop.hcl",
    `data_dir = "data"
    deployment "shop" "api" {
      probes { readiness {
        timeout = "30s"
        http_get {
          url = "${site.receiver.url}"
          method = "POST"
          body = { deep = true }
          status = [200, 401]
          json = { status = "UP", "db.lag" = { lt = 10 } }
          max_latency = "25s"
          follow_redirects = "same_host"
          insecure = true
        }
      } }
    }
    redis "shop" "cache" {
      pods { port = ${site.receiver.port} }
      probes { readiness { timeout = "30s" tcp_socket { tls = true cert_valid_for = "14d" } } }
    }`,
  );
  const { stdout, stderr } = await site.space.run(["probe", "--json", "shop.hcl"]);
  const [api, cache] = stdout.trim().split("\n").map((line) => JSON.parse(line || stderr).reason);
  assert.equal(api, 'json: db.lag is 42, expected {"lt":10}');
  assert.equal(cache, "the server does not speak TLS on this port");
  assert.equal(site.receiver.requests[0].body, '{"deep":true}');
});
