// Deno's `fetch` stops heeding its signal once the `Response` has been garbage collected.
import assert from "node:assert/strict";
import { AvisoServer } from "../support/aviso/server.ts";
import { BELLHOP, type Running, until, Workspace } from "../support/bellhop.ts";
import { MARS_JSON } from "../support/dispatch.ts";
import { Receiver } from "../support/receiver.ts";

// A compiled binary takes no flags for Deno.
const [DENO, RUN, ...REST] = BELLHOP;
const test = RUN === "run" ? Deno.test : Deno.test.ignore;

/** Starts the command collecting garbage all the time, which it says on standard output. */
function startCollecting(space: Workspace, args: string[]): Running {
  const script = `Deno.unrefTimer(setInterval(() => { gc(); console.log("collected"); }, 20));`;
  const flags = ["--v8-flags=--expose-gc", "--preload", space.write("collect.mjs", script)];
  return space.spawn([DENO, RUN, ...flags, ...REST, ...args]);
}

/** Sends the start of a body, and never the rest. */
function stalling(status: number, headers: Record<string, string> = {}): Receiver {
  const receiver = new Receiver();
  const start = (body: ReadableStreamDefaultController) => body.enqueue(new TextEncoder().encode("so far"));
  receiver.otherwise = () => new Response(new ReadableStream({ start }), { status, headers });
  return receiver;
}

const SHORT = { "Content-Length": "100" };

test("a webhook times out on a reply that stalls", async () => {
  for (const [status, headers] of [[200, SHORT], [200, {}], [500, {}]] as const) {
    using space = new Workspace();
    await using receiver = stalling(status, headers);
    const triggers = [{ type: "webhook", url: receiver.url, timeout: "500ms" }];
    const args = ["dispatch", space.write("listeners.yaml", { listeners: [{ event: "mars", triggers }] })];
    const result = await startCollecting(space, [...args, "--input", space.write("in", MARS_JSON)]).exit();
    assert.equal(result.code, 1);
    assert.match(result.stderr, /timed out after 500ms/);
  }
});

test("a webhook that times out hangs up, while the command goes on", async () => {
  using space = new Workspace();
  await using receiver = new Receiver();
  let hasHungUp = false;
  receiver.otherwise = () =>
    new Response(
      new ReadableStream({
        start: (body) => body.enqueue(new TextEncoder().encode("so far")),
        cancel: () => void (hasHungUp = true),
      }),
      { headers: SHORT },
    );
  const triggers = [
    { type: "webhook", url: receiver.url, timeout: "500ms", required: false },
    { type: "command", command: "sleep 600" },
  ];
  const args = ["dispatch", space.write("listeners.yaml", { listeners: [{ event: "mars", triggers }] })];
  await using running = startCollecting(space, [...args, "--input", space.write("in", MARS_JSON)]);
  await until(() => hasHungUp);
  assert.ok(!running.hasExited, running.stderr);
});

test("a probe ends on a reply that stalls", async () => {
  using space = new Workspace();
  await using receiver = stalling(200, SHORT);
  const probeOf = (name: string, keys: object) => ({
    scope: "prod",
    name,
    probes: { liveness: { http_get: { url: receiver.url, ...keys }, timeout: "500ms" } },
  });
  const services = [probeOf("searched", { body_contains: "the rest" }), probeOf("unread", {})];
  const args = ["--config", space.write("config.yaml", { services }), "probe"];
  const { stdout, stderr } = await startCollecting(space, args).exit();
  assert.match(stdout, /searched.*timeout after 500ms/, stderr);
  assert.match(stdout, /unread/);
});

test("a request to Aviso times out on a reply that stalls", async () => {
  for (const status of [200, 500]) {
    using space = new Workspace();
    await using receiver = stalling(status);
    const config = space.write("config.yaml", { base_url: receiver.url, timeout: "500ms" });
    const result = await startCollecting(space, ["--config", config, "schema", "list"]).exit();
    assert.equal(result.code, 1);
    assert.match(result.stderr, /no reply within 500ms/);
  }
});

test("SIGTERM stops a listener whose Aviso stream has long been quiet", async () => {
  await using aviso = await AvisoServer.start();
  using space = new Workspace();
  const listeners = [{ event: "mars", triggers: [{ type: "echo" }] }];
  const config = space.write("config.yaml", { base_url: aviso.url, listeners });
  await using running = startCollecting(space, ["--config", config, "listen"]);
  await running.waitForStderr("Listening for");
  running.stdout = "";
  await running.waitForStdout("collected\n".repeat(5));
  assert.equal((await running.stop()).code, 0);
});
