import { sleep } from "../util/clock.ts";
import { reasonOf } from "../util/errors.ts";
import type { Runtime } from "../io/runtime.ts";

/** Housekeeping that repeats. Its failure is never the daemon's. */
export class PeriodicTasks {
  #closing = new AbortController();
  #running: Promise<void>[] = [];

  constructor(private readonly runtime: Pick<Runtime, "clock" | "log">) {}

  /** Does a task now, after each pause, and once more at the end. `name` is for the warning if it fails. */
  add(name: string, pause: () => number, task: () => Promise<void>): void {
    this.#running.push(this.#repeat(name, pause, task));
  }

  async #repeat(name: string, pause: () => number, task: () => Promise<void>): Promise<void> {
    const { clock, log } = this.runtime;
    let isFailing = false;
    for (let isLast = false; !isLast; await sleep(clock, pause(), this.#closing.signal)) {
      isLast = this.#closing.signal.aborted;
      try {
        await task();
        isFailing = false;
      } catch (error) {
        log(isFailing ? "debug" : "warn", "daemon.chore.failed", `${name} failed: ${reasonOf(error)}`);
        isFailing = true;
      }
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#running);
  }
}
