import type { ChildProcess } from "node:child_process";
import type { Readable } from "node:stream";
import type { Clock } from "../util/clock.ts";
import { SECOND } from "../util/duration.ts";
import { reasonOf } from "../util/errors.ts";
import { AttemptFailed } from "../model/failure.ts";
import { statIfExists } from "./files.ts";
import { killGroup, spawnHelper, spawnInOwnGroup, unwatchGroup, watchGroup } from "./process_group.ts";
import { type AttemptReport, Tail } from "./tail.ts";

type Program = ({ readonly argv: readonly string[] } | { readonly script: string }) & {
  /** The whole environment: nothing is inherited. */
  readonly env: Record<string, string>;
  readonly cwd?: string;
  readonly stdin?: string;
};

export interface Exit {
  /** -1 if a signal ended it. */
  readonly code: number;
  /** The last 4 KiB, redacted. Empty on success. */
  readonly stderr: string;
}

// How long stderr may stay open after the exit before it is taken for a background child's.
// After a failure, such a child may yet say why.
const GRACE_AFTER_SUCCESS = 10;
const GRACE_AFTER_FAILURE = SECOND;

/** A script first waits for a line from us, so that it never runs unwatched. */
function launchOf(program: Program): { argv: readonly string[]; input?: string } {
  const { stdin } = program;
  if ("argv" in program) return { argv: program.argv, input: stdin };
  const wait = `read -r _ || exit; ${stdin === undefined ? "exec </dev/null; " : ""}`;
  return { argv: ["/bin/sh", "-c", wait + program.script], input: `\n${stdin ?? ""}` };
}

function cannotStart(error: unknown, cwd: string | undefined): AttemptFailed {
  const { errno = 0 } = error as { errno?: number };
  const { getSystemErrorMessage } = process.getBuiltinModule("node:util");
  return new AttemptFailed(
    `io: ${directoryFault(cwd) ?? (errno < 0 ? getSystemErrorMessage(errno) : reasonOf(error))}`,
  );
}

/** Deno blames the program when it cannot enter the directory. */
function directoryFault(cwd: string | undefined): string | undefined {
  if (cwd !== undefined && !statIfExists(cwd)?.isDirectory) return `working_dir ${cwd} is not a directory`;
  const { accessSync, constants } = process.getBuiltinModule("node:fs");
  try {
    accessSync(cwd ?? Deno.cwd(), constants.X_OK);
  } catch {
    return `this user cannot enter the working directory${cwd === undefined ? "" : ` ${cwd}`}`;
  }
}

function collect(pipe: Readable, tail: Tail): Readable {
  return pipe.on("error", () => {}).on("data", (chunk: Uint8Array<ArrayBuffer>) => {
    tail.add(chunk);
    // Frees it now. Left to the garbage collector, a flood piles up by the hundred megabytes.
    if (chunk.length === chunk.buffer.byteLength) chunk.buffer.transfer(0);
  });
}

/** Reads a pipe to its end, or for `grace` more. A `cat` then takes over, so that its writers can outlive us. */
async function letGo(pipe: Readable, grace: number, clock: Clock): Promise<void> {
  if (pipe.readableEnded) return;
  await new Promise<void>((resolve) => {
    pipe.once("end", clock.after(grace, resolve)).once("end", resolve);
  });
  if (!pipe.readableEnded) spawnHelper("exec cat", pipe);
  pipe.destroy();
}

/**
 * Runs a program in its own process group, out of reach of Ctrl+C. Aborting kills the whole group, and so
 * does bellhop's end. What the program leaves in the background when it exits is left alone.
 * Standard output is read only for a `report`.
 */
export async function runProgram(
  program: Program,
  clock: Clock,
  signal?: AbortSignal,
  report?: AttemptReport,
): Promise<Exit> {
  // An abort that has already come would never be heard, and the program would run without a limit.
  signal?.throwIfAborted();
  const { env, cwd } = program;
  const { argv, input } = launchOf(program);
  let child: ChildProcess;
  try {
    child = spawnInOwnGroup(argv, {
      cwd,
      env,
      stdio: [input === undefined ? "ignore" : "pipe", report ? "pipe" : "ignore", "pipe"],
    });
    if (child.pid === undefined) await new Promise((_, reject) => child.once("error", reject));
  } catch (error) {
    throw cannotStart(error, cwd);
  }
  const [pid, tail] = [child.pid!, new Tail()];
  const kill = (): void => killGroup(pid);
  signal?.addEventListener("abort", kill);
  const stderr = collect(child.stderr!, tail);
  const stdout = report && collect(child.stdout!, report.stdout = new Tail());
  if (report) report.stderr = tail;
  watchGroup(pid, () => child.stdin?.end(input));
  const code = await new Promise<number>((resolve) => child.once("exit", (code) => resolve(code ?? -1)));
  unwatchGroup(pid);
  signal?.removeEventListener("abort", kill);
  if (report && !signal?.aborted) report.exitCode = code;
  await Promise.all([
    letGo(stderr, code === 0 ? GRACE_AFTER_SUCCESS : GRACE_AFTER_FAILURE, clock),
    stdout && letGo(stdout, GRACE_AFTER_SUCCESS, clock),
  ]);
  if (code === 0) return { code, stderr: "" };
  signal?.throwIfAborted();
  return { code, stderr: tail.text() };
}
