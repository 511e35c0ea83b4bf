import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { freePort, lines, until } from "../support/bellhop.ts";
import { assertSucceeded } from "../support/dispatch.ts";
import { BRISK, FAILING, reasons, Site, SWITCH } from "../support/probes.ts";
import { hang, Receiver } from "../support/receiver.ts";

const endless = (status: number) =>
  new Response(new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(65536)) }), { status });

Deno.test("http_get passes on 200 to 399, follows redirects and searches the body", async () => {
  await using server = new Receiver();
  const redirect = (location: string) => new Response(null, { status: 302, headers: { location } });
  const replies: Record<string, () => Response | number> = {
    "/ok": () => new Response("all is wéll"),
    "/399": () => 399,
    "/400": () => 400,
    "/503": () => 503,
    "/moved": () => redirect("/503"),
    "/loop": () => redirect("/loop"),
  };
  server.otherwise = ({ path }) => replies[path]();
  const get = (path: string, keys = {}) => ({ http_get: { path, port: server.port, ...keys } });
  assert.deepEqual(
    await reasons({
      ...Object.fromEntries(Object.keys(replies).map((path) => [path.slice(1), get(path)])),
      found: get("/ok", { body_contains: "wéll" }),
      lacking: get("/ok", { body_contains: "ill" }),
      url: { http_get: { url: `http://{{host}}:${server.port}/ok` } },
      closed: get("/", { port: freePort() }),
    }),
    {
      ok: "",
      399: "",
      400: "HTTP 400",
      503: "HTTP 503",
      moved: "HTTP 503",
      loop: "more than 10 redirects",
      found: "",
      lacking: "the reply lacks the expected text",
      url: "",
      closed: "connect: connection refused",
    },
  );
});

Deno.test("http_get sends its headers, Host included", async () => {
  await using server = new Receiver();
  const http_headers = { Host: "shop.example", "X-Check": "deep" };
  await reasons({ web: { http_get: { path: "/up/{{ordinal}}?a=1", port: server.port, http_headers } } });
  const [{ method, path, headers }] = server.requests;
  assert.deepEqual([method, path, headers.host, headers["x-check"]], [
    "GET",
    "/up/0?a=1",
    "shop.example",
    "deep",
  ]);
  assert.match(headers["user-agent"], /^bellhop/);
});

Deno.test("a server that hangs costs one timeout, and an endless or huge reply is not read", async () => {
  await using stuck = new Receiver([hang]);
  await using server = new Receiver();
  const bomb = gzipSync(new Uint8Array(32 << 20));
  server.otherwise = ({ path }) =>
    path === "/gzip" ? new Response(bomb, { headers: { "content-encoding": "gzip" } }) : endless(200);
  assert.deepEqual(
    await reasons({
      hangs: { http_get: { url: stuck.url }, timeout: "200ms" },
      endless: { http_get: { url: server.url } },
      searched: { http_get: { url: server.url, body_contains: "ready" } },
      gzip: { http_get: { url: `${server.url}/gzip` } },
    }),
    { hangs: "timeout after 200ms", endless: "", searched: "the reply lacks the expected text", gzip: "" },
  );
});

Deno.test("the status decides, even if the body breaks off", async () => {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const served = listener.accept().then(async (connection) => {
    await connection.read(new Uint8Array(4096));
    await connection.write(new TextEncoder().encode("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf"));
    connection.close();
  });
  assert.deepEqual(await reasons({ cut: { http_get: { path: "/", port: listener.addr.port } } }), {
    cut: "",
  });
  await served;
});

Deno.test("tcp_socket and exec", async () => {
  await using server = new Receiver();
  assert.deepEqual(
    await reasons({
      open: { tcp_socket: { port: server.port } },
      closed: { tcp_socket: { port: freePort() } },
      three: { exec: { command: ["sh", "-c", "exit 3"] } },
      literal: { exec: { command: ["test", "$HOME;", "=", "$HOME;"] } },
      told: { exec: { command: ["sh", "-c", 'test "$BELLHOP_POD $BELLHOP_HOST" = "{{pod}} 127.0.0.1"'] } },
      killed: { exec: { command: ["sh", "-c", "kill -9 $$"] } },
      slow: { exec: { command: ["sh", "-c", "sleep 600 & sleep 600"] }, timeout: "200ms" },
    }),
    {
      open: "",
      closed: "connect: connection refused",
      three: "exit code 3",
      literal: "",
      told: "",
      killed: "killed by a signal",
      slow: "timeout after 200ms",
    },
  );
});

Deno.test("postgres and redis get a TCP probe, and report as statefulsets", async () => {
  await using site = new Site();
  await using up = new Receiver();
  const pods = [{ port: up.port }, { name: "standby", port: freePort() }];
  const services = ["postgres", "redis"].map((kind) => site.service({ kind, name: kind, pods }));
  site.configure({}, { services });
  const codes = [];
  for (let round = 0; round < 3; round++) codes.push((await site.run(["probe"])).code);
  assert.deepEqual(codes, [0, 0, 1]);
  assert.deepEqual(
    (await site.alerts()).map(({ kind, name, pod, probe }) => [kind, name, pod, probe].join(" ")).sort(),
    ["statefulset postgres standby liveness", "statefulset redis standby liveness"],
  );
});

Deno.test("probe keeps streaks between runs, prints a table, and alerts before it exits", async () => {
  await using site = new Site();
  site.configure({
    probes: { liveness: { ...SWITCH, period: "1h", failure_threshold: 2, success_threshold: 2 } },
  });
  const round = async () => {
    const { code, stdout } = await site.run(["probe"]);
    assert.match(stdout, /^POD +PROBE +STATE +LATENCY +REASON\n/);
    return [code, lines(stdout)[1].replace(/ +\d+ms/, "").split(/ {2,}/).join("|"), await site.transitions()];
  };
  site.breakDown();
  assert.deepEqual(await round(), [0, "shop-api-0|liveness|unknown (failing 1/2)|exit code 1", []]);
  assert.deepEqual(await round(), [1, "shop-api-0|liveness|unhealthy|exit code 1", ["failure"]]);
  site.mend();
  assert.deepEqual(await round(), [1, "shop-api-0|liveness|unhealthy", ["failure"]]);
  assert.deepEqual(await round(), [0, "shop-api-0|liveness|healthy", ["failure", "recovery"]]);
});

Deno.test("probe without probes is wrong usage", async () => {
  await using site = new Site();
  site.configure();
  const { code, stderr } = await site.run(["probe"]);
  assert.match(stderr, /no probes are configured/);
  assert.equal(code, 2);
});

Deno.test("a thousand pods that fail at once alert once each", async () => {
  await using site = new Site();
  site.configure({ replicas: 1000, probes: { readiness: { tcp_socket: { port: freePort() }, ...BRISK } } });
  assert.equal((await site.run(["probe"])).code, 1);
  const pods = (await site.alerts()).map(({ pod }) => pod);
  assert.deepEqual([pods.length, new Set(pods).size], [1000, 1000]);
});

Deno.test("each probe of a pod pairs its own failure and recovery", async () => {
  await using site = new Site();
  site.configure({ probes: { liveness: FAILING, readiness: SWITCH } });
  site.breakDown();
  const daemon = await site.listen();
  await site.alerts(2);
  site.mend();
  await until(async () => (await site.transitions()).includes("recovery"));
  await site.more("samples", 3);
  assertSucceeded(await daemon.stop());
  assert.deepEqual(
    (await site.alerts()).map(({ probe, transition }) => `${probe} ${transition}`).sort(),
    ["liveness failure", "readiness failure", "readiness recovery"],
  );
});
