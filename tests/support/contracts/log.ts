import assert from "node:assert/strict";
import { parseJson, stringify } from "../../../src/util/json.ts";
import type { Position } from "../../../src/model/position.ts";
import { JournalUnavailable, type Store } from "../../../src/store/store.ts";
import { held } from "../receiver.ts";
import {
  AWKWARD,
  catchUp,
  type Contract,
  entries,
  entry,
  readAll,
  READER,
  stored,
} from "../journal_scene.ts";
import { until } from "../wait.ts";

const FUTURE = Date.UTC(2999, 0);

const lagOf = async (journal: Store) => (await journal.log.cursorStatus(READER))!.lag;

/** A time that lies after everything stored so far, and before anything stored later. */
async function dividingTime(): Promise<number> {
  const time = Date.now() + 2;
  await until(() => Date.now() > time + 1);
  return time;
}

export const LOG_CONTRACT: Contract = {
  async "a notification comes back as it went in, digits and all"(journal) {
    const payload = parseJson('{"id":7615917337495251231,"price":1.10,"text":"a\\u0000\\n😀"}');
    const cloudEvent = '{"id":"1"}';
    await journal.log.append([entry(payload, { identifier: { step: "0001" }, cloudEvent })]);
    const [{ notification }] = (await readAll(journal.log.history("job", { sequence: 0 }))).items;
    assert.equal(stringify(notification.payload), stringify(payload));
    assert.deepEqual({ ...notification.identifier }, { step: "0001" });
    assert.deepEqual([notification.sequence, notification.cloudEvent], [1, cloudEvent]);
  },

  async "a reader gets its own event, in order, and once"(journal) {
    await journal.log.append([entry("a"), entry("other", { event_type: "job.x" }), entry("b")]);
    await journal.log.append(entries("c"));
    await until(async () => await lagOf(journal) === 3);
    assert.deepEqual(await catchUp(journal), ["a", "b", "c"]);
    await until(async () => await lagOf(journal) === 0);
    assert.deepEqual(await journal.log.cursorStatus(READER), { cursor: 4, lag: 0 });
    assert.deepEqual(await catchUp(journal), []);
  },

  async "any text is an event of its own"(journal) {
    const events = AWKWARD.filter(Boolean);
    await journal.log.append(events.map((event_type) => entry(event_type, { event_type })));
    for (const event of events) assert.deepEqual(await stored(journal, event), [event]);
  },

  async "a new reader starts at the end, and enrolling again moves nobody"(journal) {
    const late = { ...READER, name: "late läufer/1" };
    await journal.log.append(entries("old"));
    assert.equal(await journal.log.cursorStatus(late), undefined);
    await journal.log.enrol([READER, late]);
    await journal.log.append(entries("new"));
    assert.deepEqual(await catchUp(journal, {}, late), ["new"]);
    assert.deepEqual(await catchUp(journal), ["old", "new"]);
  },

  async "a waiting reader gets what another process appends"(journal, scene) {
    const reading = await scene.read(journal);
    assert.ok(await scene.exists());
    await (await scene.open()).log.append(entries("a"));
    await until(() => reading.items.length > 0);
    assert.deepEqual(reading.payloads, ["a"]);
  },

  async "the cursor waits for unfinished work, which alone comes again"(journal, scene) {
    await journal.log.append([entry("a"), entry("-", { event_type: "x" }), ...entries("b", "c")]);
    const reading = await scene.read(journal);
    await until(() => reading.items.length === 3);
    for (const index of [2, 0]) reading.items[index].ack();
    await reading.close();
    const { cursor } = (await journal.log.cursorStatus(READER))!;
    assert.ok(cursor === 1 || cursor === 2, `cursor ${cursor}`);
    assert.deepEqual(await catchUp(await scene.open()), ["b"]);
  },

  async "the work is flushed before the cursor moves"(journal, scene) {
    await journal.log.append(entries("a"));
    const disk = held();
    let isFlushing = false;
    const flush = () => (isFlushing = true, disk.reply());
    const reading = await scene.read(journal, {}, { flush });
    (await until(() => reading.items[0])).ack();
    await until(() => isFlushing);
    const standing = await journal.log.cursorStatus(READER);
    disk.release();
    assert.deepEqual(standing, { cursor: 0, lag: 1 });
    await until(async () => await lagOf(journal) === 0);
  },

  async "a run that ends by itself leaves what arrives meanwhile"(journal, scene) {
    await journal.log.append([...entries("a", "b"), entry("-", { event_type: "x" })]);
    const reading = await scene.read(journal, { once: true, concurrency: 1 });
    await until(() => reading.items[0]);
    await journal.log.append(entries("later"));
    for (const index of [0, 1]) (await until(() => reading.items[index])).ack();
    await reading.ended;
    await reading.close();
    assert.deepEqual(reading.payloads, ["a", "b"]);
    assert.deepEqual(await catchUp(journal), ["later"]);
  },

  async "an explicit start beats the cursor"(journal) {
    await journal.log.append(entries("a", "b"));
    const date = new Date(await dividingTime()).toISOString();
    await journal.log.append(entries("c"));
    await catchUp(journal);
    assert.deepEqual(await catchUp(journal, { from: { sequence: 1 } }), ["b", "c"]);
    assert.deepEqual(await catchUp(journal, { from: { date } }), ["c"]);
    assert.deepEqual(await catchUp(journal, { from: { sequence: 999 } }), []);
    // Each of these is read the moment it is stored.
    for (const payload of "defghijklm") {
      await journal.log.append(entries(payload));
      assert.deepEqual(await catchUp(journal), [payload]);
    }
  },

  async "history has bounds, and moves no cursor"(journal) {
    await journal.log.append(entries("a", "b"));
    const date = new Date(await dividingTime()).toISOString();
    await journal.log.append(entries("c", "d"));
    const between = async (...bounds: [Position, Position?]) =>
      (await readAll(journal.log.history("job", ...bounds))).payloads;
    assert.deepEqual(await between({ sequence: 1 }, { sequence: 3 }), ["b", "c"]);
    assert.deepEqual(await between({ date }), ["c", "d"]);
    assert.deepEqual(await between({ sequence: 0 }, { date }), ["a", "b"]);
    assert.deepEqual(await between({ date: "2999-01-01" }), []);
    await until(async () => await lagOf(journal) === 4);
  },

  async "a repeat is stored once, whoever sends it"(journal, scene) {
    const [repeat, other] = [entry("a", { repeatKey: "k\r\n😀" }), await scene.open()];
    await Promise.all([journal.log.append([repeat, repeat]), other.log.append([repeat])]);
    await other.log.append([repeat, entry("b", { repeatKey: "other" }), ...entries("c", "c")]);
    assert.deepEqual(await stored(journal), ["a", "b", "c", "c"]);
  },

  async "when full, it takes only our own notifications"(journal) {
    const big = "x".repeat(300_000);
    await journal.log.limitSize(500_000);
    await journal.log.append(entries(big));
    await assert.rejects(
      journal.log.append(entries(big)),
      (e) => e instanceof JournalUnavailable && /full/.test(e.message),
    );
    await journal.log.append(entries(big), { own: true });
    assert.equal((await stored(journal)).length, 2);
  },

  async "pruning takes what is old, and no reader that is behind holds it unless named"(journal) {
    await journal.log.append(entries("a", "b"));
    const time = await dividingTime();
    await journal.log.append(entries("c", "d"));
    await journal.log.prune(0, []);
    assert.deepEqual(await stored(journal), ["a", "b", "c", "d"]);
    await journal.log.prune(time, []);
    assert.deepEqual(await stored(journal), ["c", "d"]);
    assert.deepEqual(await catchUp(journal), ["c", "d"]);
  },

  async "pruning spares unfinished work, and repeats of what is kept are still known"(journal, scene) {
    const repeat = entry("c", { repeatKey: "k" });
    await journal.log.append([entry("a"), entry("-", { event_type: "x" }), entry("b"), repeat, entry("d")]);
    const reading = await scene.read(journal);
    await until(() => reading.items.length === 4);
    for (const index of [0, 2]) reading.items[index].ack();
    await until(async () => Number((await journal.log.cursorStatus(READER))!.cursor) > 0);
    await journal.log.prune(FUTURE, [READER]);
    await journal.log.append([repeat]);
    assert.deepEqual(await stored(journal), ["b", "c", "d"]);
    await reading.close();
    assert.deepEqual((await catchUp(journal, { concurrency: 9 })).sort(), ["b", "d"]);
  },

  async "a reader of a quiet event holds nothing, and sequences never go back"(journal) {
    await journal.log.append(["a", "b", "c"].map((each) => entry(each, { event_type: "x" })));
    await journal.log.append(entries("d"));
    await journal.log.prune(FUTURE, [READER]);
    assert.deepEqual(await stored(journal, "x"), []);
    assert.deepEqual(await catchUp(journal), ["d"]);
    await journal.log.prune(FUTURE, [READER]);
    await journal.log.append(entries("e"));
    assert.equal(
      (await readAll(journal.log.history("job", { sequence: 4 }))).items[0].notification.sequence,
      5,
    );
  },
};
