import { systemClock } from "../util/clock.ts";
import { systemEnv } from "../util/env.ts";
import { Health } from "../model/health.ts";
import { HttpSender } from "../io/http.ts";
import { Output } from "../io/output.ts";
import type { Runtime } from "../io/runtime.ts";

/** Options that `dispatch` and `watch` share. */
export interface RunOptions {
  /** Ends the run after the attempt under way. */
  readonly signal?: AbortSignal;
  /** PEM certificates to trust besides the system's. */
  readonly caCerts?: readonly string[];
  /** Hears of trouble that does not end the run, such as an optional trigger's failure. */
  readonly onWarning?: (message: string) => void;
}

export function libraryRuntime({ caCerts, onWarning }: RunOptions): Runtime & Disposable {
  const http = new HttpSender(caCerts);
  return {
    clock: systemClock,
    env: systemEnv,
    health: new Health(systemClock),
    log(level, _event, message) {
      if (level === "warn" || level === "error") onWarning?.(message);
    },
    http,
    stdout: new Output(Deno.stdout),
    [Symbol.dispose]: () => http.close(),
  };
}
