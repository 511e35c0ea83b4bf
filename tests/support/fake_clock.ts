import { setImmediate } from "node:timers/promises";
import type { Clock } from "../../src/util/clock.ts";

/** A clock that moves only when told to. */
export class FakeClock implements Clock {
  /** What `random` gives. */
  chance = 0.5;
  /** Every delay that was asked for, in order. */
  readonly delays: number[] = [];
  #elapsed = 0;
  #timers = new Set<{ due: number; callback: () => void }>();

  constructor(readonly start = Date.UTC(2026, 0, 1)) {}

  now = (): number => this.start + this.#elapsed;
  elapsed = (): number => this.#elapsed;
  random = (): number => this.chance;

  after = (ms: number, callback: () => void): () => void => {
    const timer = { due: this.#elapsed + Math.max(0, ms), callback };
    this.delays.push(ms);
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  };

  /** How many timers are waiting. */
  get pending(): number {
    return this.#timers.size;
  }

  /** Moves time on, firing timers in order and letting the promises behind each one settle. */
  async advance(ms: number): Promise<void> {
    const end = this.#elapsed + ms;
    while (await this.next(end));
    this.#elapsed = end;
  }

  /** Jumps to the earliest timer due by `limit` and fires it. False if there is none. */
  async next(limit = Infinity): Promise<boolean> {
    await setImmediate();
    const [timer] = [...this.#timers].filter(({ due }) => due <= limit).sort((a, b) => a.due - b.due);
    if (!timer) return false;
    this.#timers.delete(timer);
    this.#elapsed = timer.due;
    timer.callback();
    await setImmediate();
    return true;
  }

  /** Fires timers until `work` settles. For work that waits on nothing but this clock. */
  async run<T>(work: Promise<T>): Promise<T> {
    let settled = false;
    work.then(() => settled = true, () => settled = true);
    await setImmediate();
    while (!settled && await this.next());
    return work;
  }
}
