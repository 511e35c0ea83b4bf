import type { Clock } from "../util/clock.ts";
import type { Env } from "../util/env.ts";
import type { Health } from "../model/health.ts";
import type { Log } from "../util/log.ts";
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
