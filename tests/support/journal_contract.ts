// What every implementation of the Store interface must do.
import assert from "node:assert/strict";
import { HISTORY_CONTRACT } from "./contracts/history.ts";
import { LEASES_CONTRACT } from "./contracts/leases.ts";
import { LOG_CONTRACT } from "./contracts/log.ts";
import { RECORDS_CONTRACT } from "./contracts/records.ts";
import { TIMERS_CONTRACT } from "./contracts/timers.ts";
import { type JournalScene, READER } from "./journal_scene.ts";
import { sideBySide } from "./steps.ts";
import { until } from "./wait.ts";

const CASES = {
  ...LOG_CONTRACT,
  ...RECORDS_CONTRACT,
  ...TIMERS_CONTRACT,
  ...LEASES_CONTRACT,
  ...HISTORY_CONTRACT,
};

/** Runs the contract as steps of one test, a few at a time. */
export async function journalContract(t: Deno.TestContext, newScene: () => JournalScene): Promise<void> {
  const waiting = Object.entries(CASES).values();
  await Promise.all([1, 2, 3].map(async () => {
    for (const [name, run] of waiting) {
      await sideBySide(t, name, async () => {
        await using scene = newScene();
        const journal = await scene.open();
        // A busy cluster may take several tries to elect the new stream's leaders.
        await until(() => journal.log.enrol([READER]).then(() => true, () => false));
        await run(journal, scene);
      });
    }
  }));
  await t.step("looking for a journal creates none", async () => {
    await using scene = newScene();
    assert.deepEqual([await scene.exists(), await scene.exists()], [false, false]);
  });
}
