import type { Sequence } from "../../model/notification.ts";
import type { Position } from "../../model/position.ts";
import { timeOf } from "../../util/time.ts";

/** A notification and the server's time for it. A later one with no higher sequence shows a new counter. */
export interface Anchor {
  readonly sequence: Sequence;
  readonly time: string;
}

/** Compares two of the server's times, which are finer than a Date's milliseconds. */
export function isLater(time: string, other: string): boolean {
  const finer = (text: string): number => Number(`0.${/\.\d{3}(\d+)/.exec(text)?.[1] ?? 0}`);
  return (timeOf(time) - timeOf(other) || finer(time) - finer(other)) > 0;
}

// How far back a notification that is late can be told from one that is repeated.
const REMEMBERED = 4096;

/** What one subscription has had: where to ask next, and what to make of a sequence that steps back. */
export class SeenSequences {
  anchor: Anchor | undefined;
  /** The anchor from before a gap in which the counter may have restarted, until that has been ruled out. */
  unchecked: Anchor | undefined;
  #highest: Sequence | undefined;
  /** The start while there is no sequence, and the place to go back to if there is no anchor. */
  #since: string | undefined;
  #floor: Sequence;
  #recent = new Set<Sequence>();
  #older = new Set<Sequence>();
  #hadBeforeRestart: Anchor | undefined;
  /** True while the connection that brought the anchor lasts: a server cannot restart under it. */
  #isLive = false;

  constructor(start: Position | undefined, anchor?: Anchor) {
    this.#highest = start && "sequence" in start ? start.sequence : undefined;
    this.#since = start && "date" in start ? start.date : undefined;
    this.#floor = this.#highest ?? -1;
    this.anchor = anchor;
  }

  /** The anchor to store, and to go back to after a restart. */
  get trustedAnchor(): Anchor | undefined {
    return this.unchecked ?? this.anchor;
  }

  /** Undefined for a live start. */
  get position(): Position | undefined {
    if (this.#highest !== undefined) return { sequence: this.#highest };
    return this.#since === undefined ? undefined : { date: this.#since };
  }

  /** Nothing from before `time` is wanted, unless the start says so. */
  beganAt(time: string): void {
    this.#since ??= time;
  }

  /** Whether this notification can only come from a counter that has restarted. */
  provesRestart(sequence: Sequence, time: string | undefined): boolean {
    if (this.#highest === undefined) return false;
    const { anchor } = this;
    if (!anchor || !time) return sequence <= this.#floor && this.#older.size === 0;
    return sequence <= anchor.sequence && isLater(time, anchor.time) && !this.#isLate(sequence);
  }

  /** Publishers that race can be stamped out of order, by a little. */
  #isLate(sequence: Sequence): boolean {
    return sequence > this.#floor && this.#isLive && !this.#has(sequence);
  }

  disconnected(): void {
    this.#isLive = false;
  }

  #has(sequence: Sequence): boolean {
    return sequence <= this.#floor || this.#recent.has(sequence) || this.#older.has(sequence);
  }

  /** Records a notification. False if it is a repeat. */
  add(sequence: Sequence, time: string | undefined): boolean {
    if (this.#has(sequence)) return false;
    if (this.#hadBeforeRestart?.sequence === sequence && this.#hadBeforeRestart.time === time) return false;
    if (this.#recent.size === REMEMBERED) {
      for (const forgotten of this.#older) if (forgotten > this.#floor) this.#floor = forgotten;
      [this.#older, this.#recent] = [this.#recent, new Set()];
    }
    this.#recent.add(sequence);
    if (this.#highest === undefined || sequence > this.#highest) {
      this.#highest = sequence;
      this.anchor = time === undefined ? undefined : { sequence, time };
      this.#isLive = true;
    }
    return true;
  }

  /** The record for the new counter, which starts where this one ended. */
  afterRestart(): SeenSequences {
    const date = this.trustedAnchor?.time ?? this.#since;
    const next = new SeenSequences(date === undefined ? { sequence: 0 } : { date });
    next.#hadBeforeRestart = this.trustedAnchor;
    return next;
  }
}
