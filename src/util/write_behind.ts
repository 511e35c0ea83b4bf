import { type Clock, sleep } from "./clock.ts";

/** Stores something that changes often: one write at a time, with a pause after each. */
export class WriteBehind {
  #isStale = false;
  #writing: Promise<void> | undefined;
  #closing = new AbortController();

  /** After `onError` the write is tried again, following the pause. */
  constructor(
    private readonly write: () => Promise<void>,
    private readonly pause: number,
    private readonly clock: Clock,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Says that there is something new to store. */
  touch(): void {
    this.#isStale = true;
    if (!this.#closing.signal.aborted) this.#writing ??= this.#writeWhileStale();
  }

  async #writeWhileStale(): Promise<void> {
    do {
      this.#isStale = false;
      await this.write().catch((error) => {
        this.#isStale = true;
        this.onError(error);
      });
      await sleep(this.clock, this.pause, this.#closing.signal);
    } while (this.#isStale && !this.#closing.signal.aborted);
    this.#writing = undefined;
  }

  /** Stores the last change, and rejects if that fails. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#writing;
    if (this.#isStale) await this.write();
  }
}
