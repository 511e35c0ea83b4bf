import assert from "node:assert/strict";
import type { Contract } from "../journal_scene.ts";

export const LEASES_CONTRACT: Contract = {
  async "a claim has one holder, before and after it has been released"(journal, scene) {
    const journals = [journal, await scene.open(), await scene.open()];
    for (let round = 0; round < 20; round++) {
      const claims = (await Promise.all(journals.map((each) => each.leases.take("x")))).filter((each) =>
        each
      );
      const unrelated = await journal.leases.take("y");
      await Promise.all([unrelated, ...claims].map((claim) => claim!.release()));
      assert.equal(claims.length, 1);
    }
  },
};
