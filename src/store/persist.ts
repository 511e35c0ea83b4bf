import { sleep } from "../util/clock.ts";
import { SECOND } from "../util/duration.ts";
import type { Runtime } from "../io/runtime.ts";
import { JournalUnavailable } from "./store.ts";

/** Waits out a full disk or a lost connection. Rejects with that trouble if `stop` aborts first. */
export async function persistently<Result>(
  work: () => Promise<Result>,
  { clock, log }: Pick<Runtime, "clock" | "log">,
  stop: AbortSignal,
): Promise<Result> {
  for (let isFirst = true;; isFirst = false) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof JournalUnavailable) || stop.aborted) throw error;
      if (isFirst) log("warn", "journal.unavailable", `${error.message}; waiting for it`);
      await sleep(clock, SECOND, stop);
    }
  }
}
