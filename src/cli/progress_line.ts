import type { Clock } from "../util/clock.ts";
import { SECOND } from "../util/duration.ts";
import { say, showProgress } from "./stderr.ts";

/** Tells how far a long run is: in one line on a terminal, and else in a line every few seconds. */
export class ProgressLine implements Disposable {
  #isInPlace: boolean;
  #shown = "";
  #cancel!: () => void;

  /** `sharesScreen`: the run prints to a terminal itself, and would write into that line. */
  constructor(private readonly clock: Clock, private readonly text: () => string, sharesScreen = false) {
    this.#isInPlace = Deno.stderr.isTerminal() && !sharesScreen;
    this.#schedule();
  }

  #schedule(): void {
    this.#cancel = this.clock.after(this.#isInPlace ? SECOND / 2 : 3 * SECOND, () => {
      if (this.#isInPlace) showProgress(this.#shown = this.text());
      else say(this.text());
      this.#schedule();
    });
  }

  /** Writes a line above it. */
  say(line: string): void {
    say(line);
    if (this.#shown) showProgress(this.#shown = this.text());
  }

  [Symbol.dispose](): void {
    this.#cancel();
  }
}
