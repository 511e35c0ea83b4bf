import type { Runtime } from "../io/runtime.ts";
import { SECOND } from "../util/duration.ts";
import type { Log } from "../util/log.ts";

/** An outage fails every request the same way, and that is worth one line now and then. */
export function withoutRepeats({ log, clock }: Pick<Runtime, "clock" | "log">): Log {
  let last = { message: "", at: -Infinity };
  return (level, event, message) => {
    if (message === last.message && clock.elapsed() - last.at < 10 * SECOND) return;
    last = { message, at: clock.elapsed() };
    log(level, event, message);
  };
}
