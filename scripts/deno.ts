import { basename, dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { messageOf } from "../src/util/errors.ts";

export const ROOT = resolve(import.meta.dirname!, "..");

/** Runs a program in the checkout. If it fails, the error holds what it printed. */
export async function run(program: string, ...args: string[]): Promise<void> {
  const { success, stderr } = await new Deno.Command(program, { args, cwd: ROOT }).output();
  if (success) return;
  throw new Error(`${basename(program)} ${args[0]} failed:\n${new TextDecoder().decode(stderr).trimEnd()}`);
}

/** Runs a subcommand of this same Deno. */
export const deno = (...args: string[]): Promise<void> => run(Deno.execPath(), ...args);

/** Runs a script's work, and reports a failure with no stack trace. */
export async function runScript(work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    console.error(`error: ${messageOf(error)}`);
    Deno.exit(1);
  }
}

/** Checks a script's arguments with `parse`. A mistake, or `--help`, ends the script with its usage. */
export function argumentsOf<Parsed>(usage: string, parse: (args: string[]) => Parsed): Parsed {
  if (Deno.args.includes("--help") || Deno.args.includes("-h")) {
    console.log(`Usage: deno task ${usage}`);
    Deno.exit(0);
  }
  try {
    return parse(Deno.args);
  } catch (error) {
    console.error(`error: ${messageOf(error)}\nUsage: deno task ${usage}`);
    Deno.exit(2);
  }
}

/** Resolves a path from where the user typed it, which `deno task` has left for the checkout. */
export function userPath(path: string): string {
  return resolve(Deno.env.get("INIT_CWD") ?? ".", path);
}

/** The one file that a task writes: its argument, or else `standard` in the checkout. */
export function outputArgument(task: string, standard: string): string {
  return argumentsOf(`${task} [FILE]`, (args) => {
    const [file, ...more] = parseArgs({ args, allowPositionals: true }).positionals;
    if (more.length > 0) throw new Error("it writes one file, so give one FILE");
    return userPath(file ?? join(ROOT, standard));
  });
}

export async function inTempDir<Result>(work: (dir: string) => Promise<Result>): Promise<Result> {
  const dir = await Deno.makeTempDir({ prefix: "bellhop-" });
  try {
    return await work(dir);
  } finally {
    await Deno.remove(dir, { recursive: true });
  }
}

/** Replaces a file in one step, which also works while the old one is running. */
export async function placeFile(from: string, to: string): Promise<void> {
  await Deno.mkdir(dirname(to), { recursive: true });
  try {
    await Deno.copyFile(from, `${to}.new`);
    await Deno.rename(`${to}.new`, to);
  } finally {
    await Deno.remove(`${to}.new`).catch(() => {});
  }
}
