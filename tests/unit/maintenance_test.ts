import assert from "node:assert/strict";
import "croner";
import { setSilence } from "../../src/probes/silences.ts";
import { logWindows, silentIntervals } from "../../src/probes/silent_intervals.ts";
import type { Store } from "../../src/store/store.ts";
import { Rig } from "../support/probe_rig.ts";

const DOWN = { probes: { liveness: { http_get: { url: "http://127.0.0.1/up" }, failure_threshold: 1 } } };
const NIGHTLY = { services: ["shop/*"], cron: "30 2 * * *", timezone: "Europe/Berlin" };

// Berlin skips 02:00 to 03:00 on 29 March 2026, and has that hour twice on 25 October.
const STARTS: [when: string, start: string, alertsAfter: number][] = [
  ["just before a window", "2026-01-10T01:29:30Z", 0],
  ["in the middle of a window", "2026-01-10T01:39:00Z", 60],
  ["in the first of two windows' hours in autumn", "2026-10-25T00:39:00Z", 60],
  ["in the repeated hour in autumn", "2026-10-25T01:39:00Z", 0],
  ["in the window that spring moved to the end of the gap", "2026-03-29T01:09:00Z", 60],
  ["in the first window of summer time", "2026-03-30T00:39:00Z", 60],
];

for (const [when, start, alertsAfter] of STARTS) {
  Deno.test(`a pod that is down ${when} alerts after ${alertsAfter} s`, async () => {
    await using rig = new Rig(Date.parse(start));
    rig.answers["/up"] = 503;
    rig.start(DOWN, undefined, [{ ...NIGHTLY, for: "10m" }]);
    await rig.pass(70);
    assert.deepEqual(rig.times("/failure"), [alertsAfter]);
  });
}

Deno.test("a window follows a clock that is set back into it, and forward out of it", async () => {
  await using rig = new Rig(Date.parse("2026-01-10T01:45:00Z"));
  rig.start(DOWN, undefined, [{ ...NIGHTLY, for: "10m" }]);
  await rig.pass(5);
  rig.moveWallClock(-600);
  rig.answers["/up"] = 503;
  await rig.pass(30);
  rig.moveWallClock(600);
  await rig.pass(10);
  assert.deepEqual(rig.times("/failure"), [40]);
});

Deno.test("silent intervals join silences and windows, each only for as long as it held", async () => {
  await using rig = new Rig();
  const journal = rig.journal as unknown as Store;
  const at = (time: string) => Date.parse(`2026-10-${time}Z`);
  const configure = async (windows: object[], time: string) => {
    await journal.records.table("maintenance").update("cluster", () => windows);
    await logWindows(journal, at(time));
  };
  const silence = (from: string, until?: string, holder?: string) =>
    setSilence(journal, "shop/api", until ? at(until) : undefined, at(from), holder);
  await configure([{ ...NIGHTLY, for: 3_600_000 }], "24T01:00");
  await configure([{ ...NIGHTLY, for: 3_600_000 }], "24T01:10");
  await silence("24T01:20", "24T09:00");
  await silence("24T02:00", "24T03:00");
  await silence("24T02:30", "24T04:00", "a command");
  await silence("24T12:00", "24T20:00");
  await silence("24T13:00");
  await configure([], "26T02:00");
  await silence("27T23:00", "28T05:00");
  const of = await silentIntervals(journal, at("20T00:00"), at("28T00:00"));
  const spans = (...pairs: string[][]) => pairs.map(([from, until]) => [at(from), at(until)]);
  const windows = [["25T00:30", "25T01:30"], ["26T01:30", "26T02:00"]];
  assert.deepEqual(
    of("shop/api"),
    spans(["24T01:00", "24T04:00"], ["24T12:00", "24T13:00"], ...windows, ["27T23:00", "28T00:00"]),
  );
  assert.deepEqual(of("shop/db"), spans(["24T01:00", "24T01:30"], ...windows));
  assert.deepEqual(of("other/api"), []);
});
