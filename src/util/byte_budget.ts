import { type Clock, sleep } from "./clock.ts";
import { SECOND } from "./duration.ts";
import { Wakeup } from "./wakeup.ts";

const OVERDRAFT_WAIT = 5 * SECOND;

/** Bounds the bytes that several users hold at once. */
export class ByteBudget {
  #held = new Map<object, number>();
  #total = 0;
  #released = new Wakeup();
  #lastTaken = 0;

  constructor(private readonly limit: number) {}

  /**
   * Waits for room, or for `stop`, and resolves with the way to give it back. So that one stuck user holds up
   * no other for ever, a user that holds nothing may overdraw when nothing has moved for a while.
   */
  async take(user: object, bytes: number, clock: Clock, stop: AbortSignal): Promise<() => void> {
    while (this.#total > 0 && this.#total + bytes > this.limit && !stop.aborted) {
      const left = this.#held.has(user) ? OVERDRAFT_WAIT : this.#lastTaken + OVERDRAFT_WAIT - clock.elapsed();
      if (left <= 0) break;
      const woken = new AbortController();
      const either = AbortSignal.any([stop, woken.signal]);
      await Promise.race([this.#released.wait(either), sleep(clock, left, either)]);
      woken.abort();
    }
    this.#lastTaken = clock.elapsed();
    this.#add(user, bytes);
    return () => {
      this.#add(user, -bytes);
      this.#released.notify();
    };
  }

  #add(user: object, bytes: number): void {
    const held = (this.#held.get(user) ?? 0) + bytes;
    if (held > 0) this.#held.set(user, held);
    else this.#held.delete(user);
    this.#total += bytes;
  }
}
