import { type Clock, sleep } from "../util/clock.ts";

/** Returns a function that lets its callers through at least `interval` ms apart, in the order they came. */
export function pacer(interval: number, clock: Clock): (stop: AbortSignal) => Promise<void> {
  let nextTurn = -Infinity;
  return async (stop) => {
    const now = clock.elapsed();
    const turn = Math.max(now, nextTurn);
    nextTurn = turn + interval;
    if (turn > now) await sleep(clock, turn - now, stop);
  };
}
