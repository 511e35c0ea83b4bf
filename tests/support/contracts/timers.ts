import assert from "node:assert/strict";
import type { Store } from "../../../src/store/store.ts";
import type { Contract } from "../journal_scene.ts";
import { until } from "../wait.ts";

async function openTimers(journal: Store, fired: string[]) {
  const timers = journal.timers.open("alarms", {
    lease: "alarms",
    owns: () => true,
    onDue: (key) => void fired.push(key),
  });
  await timers.sync();
  return timers;
}

const FAR = Date.now() + 86_400_000;

export const TIMERS_CONTRACT: Contract = {
  async "a timer fires in one of several workers, and only when it is due"(journal, scene) {
    const fired: string[] = [];
    const sets = [await openTimers(journal, fired), await openTimers(await scene.open(), fired)];
    await sets[0].update("later", () => ({ due: FAR }));
    await sets[1].update("first", () => ({ due: 0 }));
    await sets[0].update("second", () => ({ due: 1 }));
    await until(() => fired.length >= 2 && sets.every(({ entries }) => entries.size === 3));
    await sets[1].update("later", () => ({ due: 2 }));
    await until(() => fired.includes("later"));
    assert.deepEqual(fired.toSorted(), ["first", "later", "second"]);
    assert.equal(sets.filter(({ isOurs }) => isOurs).length, 1);
    await Promise.all(sets.map((set) => set.close()));
  },

  async "a timer that was not deleted fires again in the next process"(journal, scene) {
    const [before, after]: string[][] = [[], []];
    const first = await openTimers(journal, before);
    await Promise.all(["done", "cut short"].map((key) => first.update(key, () => ({ due: 0 }))));
    await until(() => before.length === 2);
    await first.update("done", () => undefined);
    await first.close();
    const second = await openTimers(await scene.open(), after);
    await until(() => after.length > 0);
    await second.close();
    assert.deepEqual(after, ["cut short"]);
  },
};
