import { say } from "./stderr.ts";

/** From now on the first SIGINT or SIGTERM aborts `stop`, and a second exits at once. */
export function abortOnSignal(stop: AbortController): void {
  let signalled = false;
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    Deno.addSignalListener(signal, () => {
      if (signalled) Deno.exit(130);
      signalled = true;
      if (Deno.stderr.isTerminal()) say("Stopping after the running attempt. Ctrl+C again exits at once.");
      stop.abort();
    });
  }
}
