import type { Notification, Sequence } from "./notification.ts";
import type { Item } from "./source.ts";

/** How far a listener has come through a stream. */
export interface Checkpoint {
  /** Everything up to here is finished. */
  readonly cursor: Sequence;
  /** Parallel work ends out of order: everything up to `upTo` is finished too, but for `except`. */
  readonly ahead?: { readonly upTo: Sequence; readonly except: readonly Sequence[] };
}

/** Turns acknowledgements, in any order, into a checkpoint that never passes unfinished work. */
export class Progress {
  /** Each unfinished sequence, with the highest one that came before it. */
  #pending = new Map<Sequence, Sequence | undefined>();
  #highestBegun: Sequence | undefined;
  #highestFinished: Sequence;
  #inheritedUpTo: Sequence;
  #inheritedGaps: Set<Sequence>;

  constructor(start?: Checkpoint) {
    this.#highestBegun = start?.cursor;
    this.#highestFinished = this.#inheritedUpTo = start?.ahead?.upTo ?? -1;
    this.#inheritedGaps = new Set(start?.ahead?.except);
  }

  get unfinished(): number {
    return this.#pending.size;
  }

  /**
   * Items for the notifications that no earlier run finished.
   * `onAdvance` hears of each that is done with.
   */
  track(notifications: readonly Notification[], onAdvance: () => void): Item[] {
    const fresh = notifications.filter(({ sequence }) => this.#begin(sequence));
    if (fresh.length < notifications.length) onAdvance();
    return fresh.map((notification) => ({
      notification,
      ack: () => {
        this.#finish(notification.sequence);
        onAdvance();
      },
    }));
  }

  #begin(sequence: Sequence): boolean {
    const isNew = sequence > this.#inheritedUpTo || this.#inheritedGaps.delete(sequence);
    if (isNew) this.#pending.set(sequence, this.#highestBegun);
    if (this.#highestBegun === undefined || sequence > this.#highestBegun) this.#highestBegun = sequence;
    return isNew;
  }

  #finish(sequence: Sequence): void {
    this.#pending.delete(sequence);
    if (sequence > this.#highestFinished) this.#highestFinished = sequence;
  }

  #cursor(): Sequence | undefined {
    const [oldest] = this.#pending;
    if (!oldest) return this.#highestBegun;
    const [sequence, previous] = oldest;
    // With no start to fall back on, the first notification that was read marks one.
    return previous ?? (this.#highestFinished < 0 ? undefined : before(sequence));
  }

  /** Undefined until something is known to be finished. */
  checkpoint(): Checkpoint | undefined {
    const cursor = this.#cursor();
    const upTo = this.#highestFinished;
    if (cursor === undefined || cursor < 0) return undefined;
    if (upTo <= cursor) return { cursor };
    const except = [...this.#pending.keys(), ...this.#inheritedGaps];
    return { cursor, ahead: { upTo, except: except.filter((each) => each > cursor && each <= upTo) } };
  }
}

function before(sequence: Sequence): Sequence {
  return typeof sequence === "number" ? sequence - 1 : sequence - 1n;
}
