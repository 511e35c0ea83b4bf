import { setTimeout as pause } from "node:timers/promises";

export interface ReceiverOptions {
  /** Finds a delivery's id, from 1 to `count`, in its body. */
  readonly id?: RegExp;
  readonly keepsBodies?: boolean;
  /** How many milliseconds without a new delivery mean that the rest are lost. */
  readonly startupTimeout?: number;
}

/** Knows which of `count` deliveries have arrived. */
export abstract class Receiver {
  readonly bodies: string[] = [];
  isInOrder = true;
  #seen: Uint8Array;
  #arrived = 0;
  #firstAt = 0;
  #lastAt = 0;
  #complete = Promise.withResolvers<true>();

  constructor(private readonly count: number, private readonly options: ReceiverOptions) {
    this.#seen = new Uint8Array(count + 1);
  }

  /** Deliveries a second, from the first to the last. */
  get rate(): number {
    return (this.count - 1) / (this.#lastAt - this.#firstAt) * 1000;
  }

  /** `at` is in milliseconds. */
  protected note(body: string, at: number): void {
    const { id: pattern = /job-(\d+)/, keepsBodies } = this.options;
    if (keepsBodies) this.bodies.push(body);
    const id = Number(pattern.exec(body)?.[1]);
    if (id === 0 || this.#seen[id] !== 0) return;
    this.#seen[id] = 1;
    this.isInOrder &&= id === this.#arrived + 1;
    this.#lastAt = at;
    if (++this.#arrived === 1) this.#firstAt = at;
    if (this.#arrived === this.count) this.#complete.resolve(true);
  }

  /** Resolves as the last one arrives, and rejects if they stop coming before that. */
  async complete(): Promise<void> {
    for (let before = -1; this.#arrived > before;) {
      before = this.#arrived;
      const waited = new AbortController();
      const silence = pause(this.options.startupTimeout ?? 30_000, false, { signal: waited.signal });
      if (await Promise.race([this.#complete.promise, silence]).finally(() => waited.abort())) return;
    }
    throw new Error(`only ${this.#arrived} of ${this.count} deliveries arrived`);
  }
}
