import assert from "node:assert/strict";
import { parseCron } from "../../src/model/cron.ts";

const MINUTE = 60_000;
const [SPRING, AUTUMN] = ["2026-03-29T00:10Z", "2026-10-24T23:50Z"];

/** The next firings, as the day and time in UTC. */
async function firings(cron: string, after: string, count: number) {
  const { next } = await parseCron({ cron, timezone: "Europe/Berlin" });
  let time = Date.parse(after);
  return Array.from({ length: count }, () => new Date(time = next(time)).toISOString().slice(8, 16)).join(
    " ",
  );
}

Deno.test("a time of day that the clocks skip fires when they jump", async () => {
  assert.equal(await firings("30 2 * * *", SPRING, 2), "29T01:00 30T00:30");
  assert.equal(await firings("30 2,14 * * *", SPRING, 3), "29T01:00 29T12:30 30T00:30");
  assert.equal(await firings("*/20 2 * * *", SPRING, 2), "29T01:00 30T00:00");
  assert.equal(await firings("0 */2 * * *", SPRING, 2), "29T01:00 29T02:00");
});

Deno.test("a time of day that the clocks repeat fires the first time", async () => {
  assert.equal(await firings("30 2 * * *", AUTUMN, 2), "25T00:30 26T01:30");
  assert.equal(await firings("30 2,14 * * *", AUTUMN, 2), "25T00:30 25T13:30");
  assert.equal(await firings("*/20 2 * * *", AUTUMN, 4), "25T00:00 25T00:20 25T00:40 26T01:00");
  assert.equal(await firings("0 */2 * * *", AUTUMN, 2), "25T00:00 25T03:00");
});

Deno.test("a line for every hour keeps its pace through both changes", async () => {
  for (const cron of ["*/30 * * * *", "0,30 0-23 * * *"]) {
    assert.equal(await firings(cron, SPRING, 4), "29T00:30 29T01:00 29T01:30 29T02:00");
    assert.equal(await firings(cron, AUTUMN, 5), "25T00:00 25T00:30 25T01:00 25T01:30 25T02:00");
  }
});

Deno.test("next and last agree with a walk along the wall clock, from any time near a change", async () => {
  const changes = {
    "Europe/Berlin": ["2026-03-29T01:00Z", "2026-10-25T01:00Z"],
    "America/Santiago": ["2026-04-05T03:00Z", "2026-09-06T04:00Z"],
    "Australia/Lord_Howe": ["2026-04-04T15:00Z", "2026-10-03T15:30Z"],
  };
  const lines: Record<string, (hour: number, minute: number) => boolean> = {
    "30 2 * * *": (hour, minute) => hour === 2 && minute === 30,
    "@daily": (hour, minute) => hour === 0 && minute === 0,
    "*/15 0-3,23 * * *": (hour, minute) => (hour <= 3 || hour === 23) && minute % 15 === 0,
    "0 */2 * * *": (hour, minute) => hour % 2 === 0 && minute === 0,
    "*/5 * * * *": () => true,
    "45 * * * *": (_, minute) => minute === 45,
  };
  const STEP = 5 * MINUTE;
  for (const [timezone, times] of Object.entries(changes)) {
    const format = new Intl.DateTimeFormat("sv", {
      timeZone: timezone,
      dateStyle: "short",
      timeStyle: "short",
    });
    for (const change of times.map(Date.parse)) {
      const steps = Array.from({ length: 720 }, (_, index) => change + (index - 360) * STEP);
      const walls = steps.map((time) => Date.parse(`${format.format(time).replace(" ", "T")}Z`));
      assert.notEqual(walls[360] - walls[359], STEP);
      for (const [cron, matches] of Object.entries(lines)) {
        const isAt = (wall: number) => matches(new Date(wall).getUTCHours(), new Date(wall).getUTCMinutes());
        let reached = walls[0];
        const expected = steps.filter((_, index) => {
          if (cron.endsWith("* * * *")) return isAt(walls[index]);
          let fires = false;
          while (reached < walls[index]) fires = isAt(reached += STEP) || fires;
          return fires;
        });
        const { next, last } = await parseCron({ cron, timezone });
        for (const time of steps.slice(340, 380).flatMap((step) => [step - 1, step, step + 1500])) {
          assert.deepEqual(
            [last(time), next(time)],
            [expected.findLast((each) => each <= time), expected.find((each) => each > time)],
            `${cron} in ${timezone} at ${new Date(time).toISOString()}`,
          );
        }
      }
    }
  }
});

Deno.test("seconds, names, the last day and a leap day", async () => {
  const after = "2026-01-01T00:00:07Z";
  const expected = {
    "*/15 * * * * *": "2026-01-01T00:00:15",
    " 0 6\t* * mon-FRI ": "2026-01-01T06:00:00",
    "0 0 L feb *": "2026-02-28T00:00:00",
    "0 0 29 2 *": "2028-02-29T00:00:00",
    "0 0 13 * 7": "2026-01-04T00:00:00",
  };
  for (const [cron, time] of Object.entries(expected)) {
    const { next, last } = await parseCron({ cron, timezone: "UTC" });
    assert.equal(next(Date.parse(after)), Date.parse(`${time}Z`), cron);
    assert.equal(last(Date.parse(`${time}.999Z`)), Date.parse(`${time}Z`), cron);
  }
});

Deno.test("a line that is wrong, or can never fire, is refused with the cause", async () => {
  const refusals = {
    "* * * *": /must have 5 fields/,
    "0 0 0 1 1 * 2020": /must have 5 fields/,
    "2030-01-01T00:00:00": /must have 5 fields/,
    "@reboot": /must have 5 fields/,
    "61 * * * *": /has an invalid minute/,
    "0 0 * * FUN": /has an invalid weekday/,
    "0 0 30 2 *": /can never fire/,
    "0 0 31 4,6 *": /can never fire/,
  };
  for (const [cron, message] of Object.entries(refusals)) {
    await assert.rejects(parseCron({ cron, timezone: "UTC" }), message);
  }
});
