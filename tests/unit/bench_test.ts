import assert from "node:assert/strict";
import { postAll } from "../../scripts/bench/load.ts";
import { alternate, watch } from "../../scripts/bench/measure.ts";
import { growthLine, limitLine, speedLine } from "../../scripts/bench/report.ts";
import { punctuality } from "../../scripts/bench/rows/probes.ts";
import { serve, Sink } from "../../scripts/bench/sink.ts";
import { job } from "../../scripts/bench/workloads.ts";
import { Workspace } from "../support/bellhop.ts";

Deno.test("a verdict follows the targets, whichever way is better", () => {
  const verdicts = (results: number[], targets: object) =>
    results.map((result) => speedLine({ work: "", ours: "", against: "", result, ...targets }).verdict);
  assert.deepEqual(verdicts([1.9, 2, 5, NaN], { mustReach: 2, goal: 5 }), [
    "MISSED",
    "reached",
    "goal",
    "MISSED",
  ]);
  assert.deepEqual(verdicts([3.1, 3, 1.5], { mustReach: 3, goal: 1.5, atMost: true }), [
    "MISSED",
    "reached",
    "goal",
  ]);
  assert.deepEqual(verdicts([0.5, 1], { goal: 0.99 }), ["short of goal", "goal"]);
});

Deno.test("growth misses on time or on memory", () => {
  const verdict = (seconds: number, megabytes: number, memory: "flat" | "bounded") =>
    growthLine("", "", [{ seconds: 1, megabytes: 80 }, { seconds, megabytes }], memory).verdict;
  assert.equal(verdict(10, 90, "flat"), "reached");
  assert.equal(verdict(20, 90, "flat"), "MISSED");
  assert.equal(verdict(10, 160, "flat"), "MISSED");
  assert.equal(verdict(10, 160, "bounded"), "reached");
  assert.equal(verdict(10, 300, "bounded"), "MISSED");
});

Deno.test("a limit misses unless it refuses under the cap", () => {
  const verdict = (isRefused: boolean, seconds: number, megabytes: number) =>
    limitLine({ limit: "", given: "", answer: "", isRefused }, { seconds, megabytes }).verdict;
  assert.deepEqual(
    [verdict(true, 1, 80), verdict(false, 1, 80), verdict(true, 6, 80), verdict(true, 1, 300)],
    ["reached", "MISSED", "MISSED", "MISSED"],
  );
});

Deno.test("a program that passes the cap on memory is killed", async () => {
  using space = new Workspace();
  await using running = space.spawn(["sleep", "300"]);
  await watch(running, { seconds: Infinity, megabytes: 0 });
  assert.ok(running.hasExited);
});

Deno.test("the sides take turns, and each gets its median", async () => {
  const figures = [5, 10, 100, 30, 1, 20];
  const side = () => Promise.resolve({ seconds: figures.shift()! });
  assert.deepEqual(await alternate(3, side, side), [{ seconds: 5 }, { seconds: 20 }]);
});

Deno.test("late, drifting and missing samples count against punctuality", () => {
  assert.equal(punctuality([[7, 1100, 2007]], 1000), 1);
  assert.equal(punctuality([[400, 1000, 2000]], 1000), 0.5);
  assert.equal(punctuality([[0, 1200, 2400]], 1000), 0.5);
  assert.equal(punctuality([[0, 1000], []], 1000), 0.25);
});

Deno.test("the sink takes no repeat for a missing delivery", async () => {
  await using sink = new Sink(3, { startupTimeout: 10 });
  const send = (ids: number[]) =>
    postAll({
      port: Number(new URL(sink.url).port),
      path: "/",
      count: ids.length,
      clients: 1,
      body: (n) => job(ids[n - 1]),
    });
  await send([1, 3, 3, 4]);
  await assert.rejects(sink.complete(), { message: "only 2 of 3 deliveries arrived" });
  await send([2]);
  await sink.complete();
  assert.equal(sink.isInOrder, false);
});

Deno.test("the load generator stops at a refusal", async () => {
  await using server = serve(() => new Response("full", { status: 503 }));
  await assert.rejects(
    postAll({ port: server.addr.port, path: "/", count: 5, clients: 1, body: job }),
    /503/,
  );
});
