import { BellhopError, reasonOf } from "../util/errors.ts";

/** Runs the user's own command in the foreground, with our terminal and our signals. */
export async function runInForeground([program, ...args]: string[]): Promise<number> {
  let child: Deno.ChildProcess;
  try {
    child = new Deno.Command(program, { args, stdin: "inherit", stdout: "inherit", stderr: "inherit" })
      .spawn();
  } catch (error) {
    const reason = error instanceof Deno.errors.NotFound ? "not found" : reasonOf(error);
    throw new BellhopError(`cannot run ${program}: ${reason}`);
  }
  let isRunning = true;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    // A terminal has sent its Ctrl+C to the child already.
    const forwards = signal !== "SIGINT" || !Deno.stdin.isTerminal();
    Deno.addSignalListener(signal, () => isRunning && forwards && child.kill(signal));
  }
  const { code } = await child.status;
  isRunning = false;
  return code;
}
