import assert from "node:assert/strict";
import { SqliteStore } from "../../src/store/sqlite/store.ts";
import { systemClock } from "../../src/util/clock.ts";
import { Workspace } from "../support/bellhop.ts";

Deno.test("a table of many pages is listed, scanned and counted whole", async () => {
  using space = new Workspace();
  const store = await SqliteStore.open(space.path("journal.db"), {
    settings: {},
    clock: systemClock,
    log() {},
  });
  try {
    // Written in an order that is not the keys', between the rows of another table.
    const written = Array.from({ length: 16_384 }, (_, index) => String(index));
    await store.records.write(
      written.flatMap((key) => ["ours", "other"].map((table) => ({ table, key, value: 1 }))),
    );
    const table = store.records.table("ours");
    const keys = async (read: Promise<[string, unknown][]>) => (await read).map(([key]) => key);
    const sorted = written.toSorted();
    const range = sorted.filter((key) => key >= "2" && key < "4");

    assert.equal(await table.count(), written.length);
    assert.deepEqual(await keys(table.list()), written);
    assert.deepEqual(await keys(table.scan()), sorted);
    assert.deepEqual(await keys(table.scan({ descending: true })), sorted.toReversed());
    for (const limit of [0, 256, 700, undefined]) {
      const bounds = { from: "2", to: "4", limit };
      assert.deepEqual(await keys(table.list(limit)), written.slice(0, limit));
      assert.deepEqual(await keys(table.scan(bounds)), range.slice(0, limit));
      assert.deepEqual(
        await keys(table.scan({ ...bounds, descending: true })),
        range.toReversed().slice(0, limit),
      );
    }
  } finally {
    await store.close();
  }
});
