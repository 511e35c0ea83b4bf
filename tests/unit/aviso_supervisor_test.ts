import assert from "node:assert/strict";
import { HttpSender } from "../../src/io/http.ts";
import { AvisoClient } from "../../src/sources/aviso/client.ts";
import { SeenSequences } from "../../src/sources/aviso/seen_sequences.ts";
import { Subscription } from "../../src/sources/aviso/subscription.ts";
import { Frames, notificationFrame } from "../support/aviso/frames.ts";
import { FakeClock } from "../support/fake_clock.ts";

const frames = new Frames("mars.*", "id", () => Date.UTC(2026, 5, 1));
const OPENING = frames.replayStarted({ from_sequence: 1, from_date: null });

/** Frames, each sent that many milliseconds after the request; or a reply that is no stream; or a failure. */
type Answer = [at: number, text: string][] | Response | Error;

/** A subscription over a transport in memory, so that the fake clock is the only thing to wait for. */
function supervise(
  answers: Answer[],
  { startupTimeout = 0, heartbeatInterval = 30_000, finite = false, identifiers = {} } = {},
) {
  const clock = new FakeClock();
  const connectedAt: number[] = [];
  const endpoints: string[] = [];
  const logs: string[] = [];
  const stop = new AbortController();
  const http = new HttpSender([], (url, _request, signal) => {
    endpoints.push(url.pathname.split("/").at(-1)!);
    connectedAt.push(clock.elapsed());
    const answer = answers.shift();
    if (!answer) stop.abort();
    if (!Array.isArray(answer)) {
      return answer instanceof Response ? Promise.resolve(answer) : Promise.reject(answer);
    }
    const body = new ReadableStream<Uint8Array>({
      start(controller) {
        const timers = answer.map(([at, text]) =>
          clock.after(at, () => controller.enqueue(Buffer.from(text)))
        );
        signal!.addEventListener("abort", () => {
          for (const cancel of timers) cancel();
          controller.error(signal!.reason);
        });
      },
    });
    return Promise.resolve(
      new Response(body, { headers: { "Content-Type": "Text/Event-Stream; charset=utf-8" } }),
    );
  });
  const client = new AvisoClient({ baseUrl: new URL("http://localhost"), heartbeatInterval }, http, clock);
  const options = { name: "mars", event: "mars", identifiers, startupTimeout, finite };
  const subscription = new Subscription(
    client,
    options,
    new SeenSequences({ sequence: 0 }),
    (_, name) => logs.push(name),
  );
  const updates = subscription.read(stop.signal);
  /** Resolves with the time of each request, up to the first one that has no answer. */
  const run = async () => (await clock.run(Array.fromAsync(updates)), connectedAt);
  return { clock, logs, updates, connectedAt, endpoints, run };
}

const gaps = (times: number[]) => times.slice(1).map((time, index) => time - times[index]);
const refused = (count: number) => Array.from({ length: count }, () => new Error("connection refused"));
const status = (status: number, retryAfter = "") =>
  new Response(null, { status, headers: { "Retry-After": retryAfter } });
const closedAt = (at: number, reason: string): Answer => [[0, OPENING], [at, frames.closing(reason)]];

Deno.test("backoff is jittered below a ceiling that doubles from 250 ms to 30 s", async () => {
  const { run, logs, clock } = supervise(refused(9));
  assert.deepEqual(gaps(await run()), [125, 250, 500, 1000, 2000, 4000, 8000, 15_000, 15_000]);
  assert.equal(logs.length, 4, "at most one retry is logged in 5 s");
  assert.equal(clock.pending, 0);
});

Deno.test("a stream that lasts resets the backoff, and one that closes at once does not", async () => {
  const brief = closedAt(0, "max_duration_reached");
  const { run } = supervise([
    ...refused(2),
    brief,
    brief,
    closedAt(2000, "max_duration_reached"),
    ...refused(1),
  ]);
  assert.deepEqual(gaps(await run()), [125, 250, 500, 1000, 2000, 125]);
});

Deno.test("a server that shuts down is given 5 s", async () => {
  assert.deepEqual(await supervise([closedAt(2000, "server_shutdown")]).run(), [0, 7000]);
});

Deno.test("Retry-After counts for 429 and 503, in seconds or as a date, up to 5 minutes", async () => {
  const cases: [Response, number][] = [
    [status(429, "7"), 7000],
    [status(503, "Thu, 01 Jan 2026 00:01:00 GMT"), 60_000],
    [status(503, "86400"), 300_000],
    [status(503, "Wed, 31 Dec 2025 00:00:00 GMT"), 125],
    [status(503, "soon"), 125],
    [status(500, "7"), 125],
  ];
  for (const [response, wait] of cases) assert.deepEqual(await supervise([response]).run(), [0, wait]);
});

Deno.test("other statuses are final", async () => {
  for (const code of [204, 302, 400, 401, 403, 404, 408]) {
    await assert.rejects(supervise([status(code)]).run(), new RegExp(`HTTP ${code}`));
  }
});

Deno.test("the watchdog allows max(3h, h + 30 s) of silence after the last bytes", async () => {
  for (const [heartbeatInterval, silence] of [[30_000, 90_000], [5000, 35_000]]) {
    const { run } = supervise([[[0, OPENING], [20_000, frames.heartbeat()]]], { heartbeatInterval });
    assert.deepEqual(await run(), [0, 20_000 + silence + 125]);
  }
});

Deno.test("a replay outlasts a long silent scan", async () => {
  const answer: Answer = [[0, OPENING], [500_000, frames.replayCompleted()]];
  const { run, clock } = supervise([answer], {
    heartbeatInterval: 1000,
    finite: true,
    startupTimeout: 30_000,
  });
  assert.deepEqual([await run(), clock.elapsed()], [[0], 500_000]);
});

Deno.test("a scan that is cut, never opens, or is silent for 10 minutes, is done again on a watch", async () => {
  for (const scan of [closedAt(60_000, "proxy"), [], [[0, OPENING]] as Answer]) {
    const watch: Answer = [[0, OPENING], [80_000, frames.heartbeat()], [160_000, frames.replayCompleted()]];
    const { run, endpoints } = supervise([scan, watch], { finite: true, startupTimeout: 30_000 });
    await run();
    assert.deepEqual(endpoints, ["replay", "watch"]);
  }
});

Deno.test("slow replays do not make a filtered listener reconnect for every notification", async () => {
  const frame = (name: "replay" | "live-notification", sequence: number) =>
    notificationFrame(name, { event: "mars", sequence, storedAt: sequence, identifier: {}, payload: "1" });
  const history = (...sequences: number[]) =>
    OPENING + sequences.map((each) => frame("replay", each)).join("") + frames.replayCompleted();
  const rotation = frames.closing("max_duration_reached");
  const silent: Answer = [[0, OPENING]];
  const { updates, clock, endpoints } = supervise([
    [[0, history(1)], [2000, rotation]],
    [[0, history()], [2100, frame("live-notification", 10)]],
    silent,
    silent,
    [[0, history(10)], [2100, frame("live-notification", 20)], [9000, rotation]],
    silent,
  ], { identifiers: { class: "od" } });
  const delivered = (await clock.run(Array.fromAsync(updates)))
    .flatMap((update) => update.kind === "notifications" ? update.notifications : []);
  assert.deepEqual(delivered.map(({ sequence }) => sequence), [1, 10, 20]);
  assert.deepEqual(endpoints, ["watch", "watch", "replay", "replay", "watch", "replay", "watch"]);
});

Deno.test("time spent in triggers is not silence", async () => {
  const stored = { event: "mars", sequence: 1, storedAt: 0, identifier: {}, payload: "1" };
  const { clock, updates, run } = supervise([[[0, OPENING + notificationFrame("replay", stored)]]]);
  while ((await clock.run(updates.next())).value.kind !== "notifications");
  await clock.advance(600_000);
  assert.deepEqual(await run(), [0, 690_125]);
});

Deno.test("a first stream must open within 10 s, whatever heartbeats come", async () => {
  const { run, clock } = supervise([[[9000, frames.heartbeat()], [10_001, OPENING]]], {
    startupTimeout: 30_000,
  });
  await assert.rejects(run(), /did not open the stream within 10s/);
  assert.equal(clock.elapsed(), 10_000);
});

Deno.test("a missed opening is retried once a stream was confirmed, or with no startup timeout", async () => {
  const confirmed = closedAt(60_000, "max_duration_reached");
  assert.deepEqual(await supervise([confirmed, []], { startupTimeout: 30_000 }).run(), [0, 60_000, 70_125]);
  assert.deepEqual(await supervise([[]]).run(), [0, 10_125]);
});

Deno.test("the startup timeout covers every retry, and names the last failure", async () => {
  for (const answers of [refused(20), [status(503, "29"), []], [status(503, "300")]]) {
    const { run, clock } = supervise(answers, { startupTimeout: 30_000 });
    await assert.rejects(run(), /no stream within 30s: .*(refused|HTTP 503)/);
    assert.equal(clock.elapsed(), 30_000);
  }
});

Deno.test("after a confirmed stream a watch retries for ever, and a catch-up gives up", async () => {
  const answers = () => [closedAt(0, "end_of_stream"), ...refused(20)];
  assert.equal((await supervise(answers(), { startupTimeout: 30_000 }).run()).length, 22);
  await assert.rejects(
    supervise(answers(), { startupTimeout: 30_000, finite: true }).run(),
    /no stream within 30s/,
  );
});
