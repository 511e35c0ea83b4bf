import type { Clock } from "../core/clock.ts";
import type { Env } from "../core/env.ts";
import type { Health } from "../core/health.ts";
import type { Log } from "../core/log.ts";
import type { HttpSender } from "./http.ts";
import type { Output } from "./output.ts";

/** The outside world, as the code below the command line sees it. */
export interface Runtime {
  readonly clock: Clock;
  readonly log: Log;
  readonly health: Health;
  readonly env: Env;
  readonly http: HttpSender;
  readonly stdout: Output;
}
