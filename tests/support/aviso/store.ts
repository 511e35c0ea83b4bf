export type Identifier = Record<string, unknown>;

export interface Content {
  readonly identifier?: Identifier;
  /** JSON text, so that a test can choose a number's digits. */
  readonly payload?: string;
}

export interface Stored extends Required<Content> {
  readonly event: string;
  readonly sequence: number;
  /** Microseconds since the epoch. */
  readonly storedAt: number;
}

/** Consecutive notifications. They are made when read, so a million take no memory. */
interface Run {
  readonly event: string;
  readonly first: number;
  readonly count: number;
  readonly storedAt: number;
  make(sequence: number): Content;
}

export interface Start {
  readonly sequence?: number;
  readonly storedAt?: number;
}

const MICROSECONDS_APART = 1000;

/** The notifications, with one counter for all event types as in the in-memory backend. */
export class Store {
  /** The server's clock in milliseconds. Only storing moves it, to the next whole second. */
  now = Date.parse("2026-06-01T12:00:00Z");
  /** The newest sequence. Raise it to leave a hole. */
  counter = 0;
  #runs: Run[] = [];
  #newest = new Map<string, number>();

  /** Returns the last sequence. */
  append(event: string, count: number, make: Run["make"]): number {
    const storedAt = this.now * 1000 + 120_533;
    this.#runs.push({ event, first: this.counter + 1, count, storedAt, make });
    this.now = Math.ceil((storedAt + count * MICROSECONDS_APART) / 1e6) * 1000;
    if (count === 1) {
      this.#newest.set(JSON.stringify([event, make(this.counter + 1).identifier]), this.counter + 1);
    }
    return this.counter += count;
  }

  /** Whether a later notification, stored on its own, has the same identifier. */
  isReplaced({ event, identifier, sequence }: Stored): boolean {
    return sequence < (this.#newest.get(JSON.stringify([event, identifier])) ?? 0);
  }

  wipe(): void {
    this.#runs = [];
    this.#newest.clear();
    this.counter = 0;
  }

  /** Everything from `start` on, what is stored meanwhile included. */
  *read(event: string, { sequence: from = 0, storedAt: since = 0 }: Start): Generator<Stored> {
    const runs = this.#runs;
    let index = runs.findLastIndex(({ first }) => first <= from);
    for (index = Math.max(0, index); index < runs.length; index++) {
      const { first, count, storedAt, make } = runs[index];
      if (runs[index].event !== event) continue;
      const skipped = Math.max(0, from - first, Math.ceil((since - storedAt) / MICROSECONDS_APART));
      for (let at = skipped; at < count; at++) {
        const { identifier = { class: "od" }, payload = "null" } = make(first + at);
        yield {
          event,
          sequence: first + at,
          storedAt: storedAt + at * MICROSECONDS_APART,
          identifier,
          payload,
        };
      }
    }
  }
}
