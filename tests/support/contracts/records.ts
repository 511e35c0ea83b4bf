import assert from "node:assert/strict";
import type { Store } from "../../../src/store/store.ts";
import { AWKWARD, type Contract } from "../journal_scene.ts";
import { until } from "../wait.ts";

const FUTURE = Date.UTC(2999, 0);

const keysOf = (rows: [string, unknown][]) => rows.map(([key]) => key);
const put = (key: string, value: unknown, expiresAt?: number) => ({ table: "t", key, value, expiresAt });

/** A copy of the table `t`, kept by a feed. */
export async function mirror(journal: Pick<Store, "records">) {
  const values: Record<string, unknown> = {};
  const heard: [string, unknown][] = [];
  const feed = await journal.records.table("t").follow((key, value) => {
    heard.push([key, value]);
    if (value === undefined) delete values[key];
    else values[key] = value;
  });
  return { values, heard, feed, [Symbol.asyncDispose]: () => feed.close() };
}

export const RECORDS_CONTRACT: Contract = {
  async "a table keeps any key and value apart from other tables"(journal, scene) {
    const rows = AWKWARD.map((key, index) => [key, index % 2 ? { key } : `'${key}`]);
    for (const [key, value] of rows) await journal.records.table("t").update(key as string, () => value);
    await journal.records.table("t-2").update("a", () => "");
    const table = (await scene.open()).records.table("t");
    assert.deepEqual(await table.list(), rows);
    assert.deepEqual(await table.list(2), rows.slice(0, 2));
    for (const [key, value] of rows) assert.deepEqual(await table.get(key as string), value);
    assert.deepEqual([await table.count(), await table.get("absent")], [rows.length, undefined]);
    assert.deepEqual(await journal.records.table("t-2").list(), [["a", ""]]);
  },

  async "a deleted key is gone, and can come back"(journal) {
    const table = journal.records.table("t");
    for (const key of ["a", "b"]) await table.update(key, () => 1);
    assert.equal(await table.update("a", () => undefined), undefined);
    assert.deepEqual([await table.count(), await table.list(), await table.list(1)], [1, [["b", 1]], [[
      "b",
      1,
    ]]]);
    assert.equal(await table.update("a", (old) => old ?? 2), 2);
  },

  async "racing updates lose nothing, even as the key is deleted and made again"(journal, scene) {
    const journals = [journal, await scene.open(), await scene.open()];
    const results = await Promise.all(journals.map(async (each) => {
      const seen = [];
      for (let round = 0; round < 60; round++) {
        seen.push(
          await each.records.table<number>("t").update("k", (old = 0) => old === 2 ? undefined : old + 1),
        );
      }
      return seen;
    }));
    const times = (value?: number) => results.flat().filter((each) => each === value).length;
    assert.deepEqual([times(1), times(2), times(undefined)], [60, 60, 60]);
    assert.deepEqual(await journal.records.table("t").list(), []);
  },

  async "many updates of one key at once each count, at a cost that is not quadratic"(journal) {
    let calls = 0;
    const results = await Promise.all(Array.from(
      { length: 200 },
      () => journal.records.table<number>("t").update("k", (old = 0) => (calls++, old + 1)),
    ));
    assert.equal(new Set(results).size, 200);
    assert.equal(await journal.records.table("t").get("k"), 200);
    assert.ok(calls <= 1000, `${calls} calls`);
  },

  async "an update that throws fails alone"(journal) {
    const table = journal.records.table<number>("t");
    const results = await Promise.allSettled([
      table.update("k", (old = 0) => old + 1),
      table.update("k", () => assert.fail("refused")),
      table.update("k", (old = 0) => old + 1),
    ]);
    assert.deepEqual(results.map(({ status }) => status), ["fulfilled", "rejected", "fulfilled"]);
    assert.equal(await table.get("k"), 2);
  },

  async "a scan goes by the keys' UTF-8 bytes"(journal, scene) {
    // In UTF-16 the second of these comes first.
    const keys = [...AWKWARD, "\uff21", "😀"];
    await journal.records.write([...keys.map((key) => put(key, { key })), { ...put("b", 1), table: "t-2" }]);
    keys.sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
    const table = (await scene.open()).records.table("t");
    assert.deepEqual(await table.scan({}), keys.map((key) => [key, { key }]));
    assert.deepEqual(keysOf(await table.scan({ descending: true })), keys.toReversed());
  },

  async "a scan has bounds and a limit, and leaves out what is deleted"(journal) {
    await journal.records.write([..."ecabdx"].map((key) => put(key, 1)));
    await journal.records.write([put("x", undefined)]);
    const scan = async (range: object) => keysOf(await journal.records.table("t").scan(range)).join("");
    assert.equal(await scan({ from: "b", to: "d" }), "bc");
    assert.equal(await scan({ from: "bb" }), "cde");
    assert.equal(await scan({ to: "c" }), "ab");
    assert.equal(await scan({ from: "b", limit: 2 }), "bc");
    assert.equal(await scan({ from: "b", to: "e", descending: true }), "dcb");
    assert.equal(await scan({ descending: true, limit: 2 }), "ed");
    for (const none of [{ from: "d", to: "b" }, { to: "" }, { limit: 0 }]) assert.equal(await scan(none), "");
  },

  async "a long table is read whole"(journal) {
    const keys = Array.from({ length: 600 }, (_, index) => String(1000 + index));
    await journal.records.write(keys.map((key) => put(key, 1)));
    const table = journal.records.table("t");
    assert.deepEqual(keysOf(await table.scan({})), keys);
    assert.deepEqual(keysOf(await table.scan({ from: "1100", limit: 400 })), keys.slice(100, 500));
    assert.deepEqual([(await table.list()).length, await table.count()], [600, 600]);
  },

  async "a table too large for a cache is read whole, and in pages"(journal, scene) {
    const rows = Array.from({ length: 700 }, (_, index) => [String(1000 + index), `${index}`.padEnd(10_000)]);
    await journal.records.write(rows.map(([key, value]) => put(key, value)));
    const table = (await scene.open()).records.table("t");
    assert.deepEqual(await table.scan(), rows);
    for (const limit of [10, 200]) {
      assert.deepEqual(await table.scan({ descending: true, limit }), rows.slice(-limit).reverse());
    }
  },

  async "a write sets and deletes in several tables, in order"(journal, scene) {
    await journal.records.table("t").update("old", () => 1);
    await journal.records.write([]);
    await journal.records.write([
      put("a", 1),
      put("a", null),
      put("old", undefined),
      put("absent", undefined),
      { ...put("a", 3), table: "u" },
    ]);
    const { records } = await scene.open();
    assert.deepEqual(await records.table("t").list(), [["a", null]]);
    assert.equal(await records.table<number>("u").update("a", (old) => old! + 1), 4);
  },

  async "expiry removes what is due, by its latest write"(journal, scene) {
    const first = ["due", "put off", "kept", "back", "updated"].map((key) => put(key, 1, FUTURE));
    await journal.records.write([...first, put("plain", 1), { ...put("due", 1, FUTURE), table: "u" }]);
    await journal.records.write([put("put off", 2, FUTURE + 20), put("kept", 2), put("back", undefined)]);
    for (const key of ["back", "updated"]) await journal.records.table("t").update(key, () => 2);
    const { records } = await scene.open();
    const left = async (
      now: number,
    ) => (await records.expire(now), keysOf(await records.table("t").scan({})));
    assert.deepEqual(await left(FUTURE - 1), ["back", "due", "kept", "plain", "put off", "updated"]);
    assert.deepEqual(await left(FUTURE + 10), ["back", "kept", "plain", "put off", "updated"]);
    assert.deepEqual(await records.table("u").list(), []);
    assert.deepEqual(await left(FUTURE + 30), ["back", "kept", "plain", "updated"]);
  },

  async "an update can set an expiry, which one that changes nothing leaves"({ records }) {
    const table = records.table<number>("t");
    for (const key of ["due", "put off", "updated"]) await table.update(key, () => 1, FUTURE);
    await table.update("due", (old) => old, FUTURE + 10);
    await table.update("put off", () => 2, FUTURE + 10);
    await table.update("updated", () => 2);
    await records.expire(FUTURE);
    assert.deepEqual(keysOf(await table.scan()), ["put off", "updated"]);
    await records.expire(FUTURE + 10);
    assert.deepEqual(keysOf(await table.scan()), ["updated"]);
  },

  async "a feed tells of what is there, and of each kind of write"(journal) {
    await journal.records.write([put("a", 1), put("b", 1), put("gone", 1), put("gone", undefined)]);
    await using copy = await mirror(journal);
    assert.deepEqual(copy.values, { a: 1, b: 1 });
    await journal.records.table("t").update("a", () => 2);
    await journal.records.write([put("b", undefined), put("c", 1, FUTURE), { ...put("x", 1), table: "u" }]);
    await copy.feed.sync();
    assert.deepEqual(copy.values, { a: 2, c: 1 });
    await journal.records.expire(FUTURE + 1);
    await copy.feed.sync();
    assert.deepEqual(copy.values, { a: 2 });
  },

  async "a feed hears of another process, in order, until it is closed"(journal, scene) {
    const table = (await scene.open()).records.table<number>("t");
    await using copy = await mirror(journal);
    for (let value = 1; value <= 20; value++) await table.update("k", () => value);
    await copy.feed.sync();
    assert.deepEqual(copy.values, { k: 20 });
    const values = copy.heard.map(([, value]) => value as number);
    assert.deepEqual(values, values.toSorted((a, b) => a - b));
    await table.update("k", () => undefined);
    await until(() => !("k" in copy.values));
    await copy.feed.close();
    await using witness = await mirror(journal);
    await table.update("late", () => 1);
    await until(() => witness.values.late);
    assert.deepEqual(copy.values, {});
  },
};
