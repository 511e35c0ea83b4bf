import assert from "node:assert/strict";
import { until } from "./bellhop.ts";
import type { Fleet } from "./fleet.ts";

/** Kills and reloads workers that fire every second, and expects each second in the journal once. */
export async function firesEachSecondOnce(fleet: Fleet, count: number, more: object = {}): Promise<void> {
  const body_template = '"{{ notification.sequence }} {{ notification.identifier.scheduled_at }}"';
  fleet.configure({
    schedules: { tick: { cron: "* * * * * *", catch_up: "all" } },
    listeners: [fleet.listener("tick", { concurrency: 8 }, { body_template })],
    ...more,
  });
  const twoMore = () => fleet.delivered("tick", fleet.bodies("tick").length + 2);
  const killed = await fleet.workers(count);
  await twoMore();
  await Promise.all(killed.map(({ process }) => process.stop("SIGKILL")));
  const [{ process }] = await fleet.workers(count);
  await twoMore();
  process.signal("SIGHUP");
  await process.waitForStderr("daemon.reloaded");
  await twoMore();
  // A delivery that a kill repeats has the same sequence. A firing stored twice would not.
  const times = () =>
    [...new Set(fleet.bodies("tick"))].map((body) => Date.parse(JSON.parse(body).split(" ")[1]));
  const span = () => (Math.max(...times()) - Math.min(...times())) / 1000 + 1;
  await until(() => new Set(times()).size === span(), "every second");
  assert.equal(times().length, span());
}
