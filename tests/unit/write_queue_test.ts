import assert from "node:assert/strict";
import { LOCK_TIMEOUT, SQLITE_BUSY } from "../../src/store/sqlite/file.ts";
import { WriteQueue } from "../../src/store/sqlite/write_queue.ts";
import { FakeClock } from "../support/fake_clock.ts";

function lockedQueue() {
  const clock = new FakeClock();
  const file = { isLocked: true };
  const queue = new WriteQueue(
    (writes) =>
      Promise.resolve(
        file.isLocked
          ? { failure: { message: "locked", errcode: SQLITE_BUSY } }
          : { result: writes.map(() => [1]) },
      ),
    ({ message }) => new Error(message),
    clock,
  );
  const write = () => clock.run(queue.add([["SQL"]]));
  async function timeToRefusal(): Promise<number> {
    const start = clock.elapsed();
    await assert.rejects(write, /locked/);
    return clock.elapsed() - start;
  }
  return { clock, file, write, timeToRefusal };
}

Deno.test("writes that follow one another wait out a lock once between them", async () => {
  const { timeToRefusal } = lockedQueue();
  assert.ok(await timeToRefusal() >= LOCK_TIMEOUT);
  assert.deepEqual([await timeToRefusal(), await timeToRefusal()], [0, 0]);
});

Deno.test("a lock that is met after a commit, or after a pause, gets the whole wait", async () => {
  const { clock, file, write, timeToRefusal } = lockedQueue();
  await timeToRefusal();
  file.isLocked = false;
  assert.deepEqual(await write(), [1]);
  file.isLocked = true;
  assert.ok(await timeToRefusal() >= LOCK_TIMEOUT);
  await clock.advance(1000);
  assert.ok(await timeToRefusal() >= LOCK_TIMEOUT);
});
