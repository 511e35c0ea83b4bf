import { Heap } from "./heap.ts";

// setTimeout fires at once beyond this.
const LONGEST_TIMER = 2 ** 31 - 1;
const SPARE_ENTRIES = 256;

interface Entry {
  /** Absent once it has been called or cancelled. */
  callback: (() => void) | undefined;
}

/**
 * Many timers on one of the runtime's. Setting and clearing one of those costs a fifth as much as sending a request,
 * and each attempt has a timeout.
 */
export class TimerQueue {
  #entries = new Heap<Entry>();
  #pending = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #setFor = Infinity;

  /** Returns a function that cancels the call. */
  after(ms: number, callback: () => void): () => void {
    const entry: Entry = { callback };
    this.#entries.push(performance.now() + (ms > 0 ? ms : 0), entry);
    this.#pending++;
    this.#tidy();
    return () => {
      if (this.#take(entry)) this.#tidy();
    };
  }

  #take(entry: Entry): Entry["callback"] {
    const { callback } = entry;
    entry.callback = undefined;
    if (callback) this.#pending--;
    return callback;
  }

  /** Drops cancelled entries once they are many, and has the runtime's timer set only while a call is to come. */
  #tidy(): void {
    const entries = this.#entries;
    if (this.#pending === 0) entries.clear();
    else if (entries.size > 2 * this.#pending + SPARE_ENTRIES) entries.retain(({ callback }) => !!callback);
    if (this.#pending > 0 && this.#timer !== undefined && this.#setFor <= entries.lowestRank) return;
    clearTimeout(this.#timer);
    this.#setFor = entries.lowestRank;
    const ms = Math.min(Math.ceil(this.#setFor - performance.now()), LONGEST_TIMER);
    this.#timer = this.#pending > 0 ? setTimeout(this.#fire, Math.max(0, ms)) : undefined;
  }

  #fire = (): void => {
    const now = performance.now();
    try {
      while (this.#entries.lowestRank <= now) this.#take(this.#entries.pop()!)?.();
    } finally {
      clearTimeout(this.#timer);
      this.#timer = undefined;
      this.#tidy();
    }
  };
}
