import { MINUTE } from "../util/duration.ts";

const LONGEST_CATCH_UP = MINUTE;

/** The time that a ping still has to arrive. */
export class Countdown {
  #left = 0;
  /** How much may still be added for pings to catch up. Bounded, or repeated stalls would hide a dead job. */
  #spare = 0;

  constructor(readonly length: number) {}

  get left(): number {
    return this.#left;
  }

  /** Starts again, as of `age` ago. */
  renew(age: number): void {
    this.extend(age);
    this.#spare = Math.min(this.length, LONGEST_CATCH_UP);
  }

  /** As `renew`, with no new time to catch up. */
  extend(age: number): void {
    this.#left = Math.max(this.#left, this.length - age);
  }

  pass(ms: number): void {
    this.#left = Math.max(0, this.#left - ms);
  }

  /** Pings that were held up, or that are sent again, get as long to arrive as we were away. */
  allowCatchUp(away: number): void {
    const wanted = Math.min(away, this.length, LONGEST_CATCH_UP) - this.#left;
    const added = Math.max(0, Math.min(wanted, this.#spare));
    this.#left += added;
    this.#spare -= added;
  }
}
