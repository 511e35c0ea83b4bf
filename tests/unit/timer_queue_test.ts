import assert from "node:assert/strict";
import { TimerQueue } from "../../src/util/timer_queue.ts";

const wait = (timers, ms) => new Promise((resolve) => timers.after(ms, resolve));

Deno.test("timers of one length fire in the order that they were set, and none early", async () => {
  const timers = new TimerQueue();
  const fired = [];
  for (let index = 0; index < 50; index++) {
    const set = performance.now();
    timers.after(5, () => fired.push([index, performance.now() - set >= 5]));
  }
  await wait(timers, 5);
  assert.deepEqual(fired, Array.from({ length: 50 }, (_, index) => [index, true]));
});

Deno.test("a short timer overtakes a long one, even one that is too long for setTimeout", async () => {
  const timers = new TimerQueue();
  const fired = [];
  const cancel = timers.after(2 ** 32, () => fired.push("long"));
  await wait(timers, 1);
  await wait(timers, 5);
  cancel();
  assert.deepEqual(fired, []);
});

Deno.test("a cancelled timer never fires, and dropping many of them keeps the others", async () => {
  const timers = new TimerQueue();
  const fired = [];
  for (let index = 0; index < 2000; index++) {
    const cancel = timers.after(1, () => fired.push(index));
    if (index % 500 === 0) continue;
    cancel();
    cancel();
  }
  await wait(timers, 1);
  assert.deepEqual(fired, [0, 500, 1000, 1500]);
});

Deno.test("a callback can cancel a timer that is due with it, and set another", async () => {
  const timers = new TimerQueue();
  const fired = [];
  await new Promise((resolve) => {
    timers.after(0, () => {
      cancel();
      timers.after(1, resolve);
    });
    const cancel = timers.after(0, () => fired.push("cancelled"));
  });
  assert.deepEqual(fired, []);
});
