import { Wakeup } from "../util/wakeup.ts";
import type { Item, Source } from "../model/source.ts";

// How far a fast listener may run ahead of a slow one.
const MAX_QUEUED_BATCHES = 4;

/**
 * Gives every batch of one input to several listeners.
 * The slowest one sets the pace, which bounds memory.
 */
export class Broadcast {
  #queues = new Set<(readonly Item[])[]>();
  #changed = new Wakeup();
  #ended = false;
  #deserted = new AbortController();

  /** Aborts once every listener has ended. */
  get deserted(): AbortSignal {
    return this.#deserted.signal;
  }

  /** Call for each listener before `feed`. */
  subscribe(): Source {
    const queue: (readonly Item[])[] = [];
    this.#queues.add(queue);
    return { read: (stop) => this.#read(queue, stop) };
  }

  async *#read(queue: (readonly Item[])[], stop: AbortSignal): AsyncGenerator<readonly Item[]> {
    try {
      while (!stop.aborted && (queue.length > 0 || !this.#ended)) {
        if (queue.length === 0) await this.#changed.wait(stop);
        else {
          yield queue[0];
          queue.shift();
          this.#changed.notify();
        }
      }
    } finally {
      this.#queues.delete(queue);
      if (this.#queues.size === 0) this.#deserted.abort();
      this.#changed.notify();
    }
  }

  async feed(batches: AsyncIterable<readonly Item[]>): Promise<void> {
    try {
      for await (const batch of batches) {
        if (batch.length === 0) continue;
        for (const queue of this.#queues) queue.push(batch);
        this.#changed.notify();
        while (this.#queues.values().some(({ length }) => length >= MAX_QUEUED_BATCHES)) {
          await this.#changed.wait();
        }
      }
    } finally {
      this.#ended = true;
      this.#changed.notify();
    }
  }
}
