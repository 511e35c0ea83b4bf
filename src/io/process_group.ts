// Process groups, and the watcher that ends them if bellhop is killed.
import type { ChildProcess, SpawnOptions } from "node:child_process";
import type { Socket } from "node:net";
import { statIfExists } from "./files.ts";

// `detached` forks, which gets slower as our memory grows; setsid lets the runtime use posix_spawn.
const SETSID = "/usr/bin/setsid";
let hasSetsid: boolean | undefined;

/** Not `Deno.Command`, which cannot hand one child's pipe to another. */
export function spawnInOwnGroup(argv: readonly string[], options: SpawnOptions): ChildProcess {
  hasSetsid ??= statIfExists(SETSID) !== undefined;
  const [program, ...args] = hasSetsid ? [SETSID, ...argv] : argv;
  const { spawn } = process.getBuiltinModule("node:child_process");
  const child = spawn(program, args, { ...options, detached: !hasSetsid });
  // A program is free not to read its input.
  child.stdin?.on("error", () => {});
  return child;
}

/** Starts a script that outlives us, and ends when its input does. */
export function spawnHelper(
  script: string,
  input: "pipe" | NonNullable<ChildProcess["stderr"]>,
): ChildProcess {
  const helper = spawnInOwnGroup(["/bin/sh", "-c", script], {
    cwd: "/",
    env: {},
    stdio: [input, "ignore", "ignore"],
  });
  // The work goes on without it.
  helper.on("error", () => {}).unref();
  (helper.stdin as Socket | null)?.unref();
  return helper;
}

export function killGroup(pid: number): void {
  // The plain pid covers a child that has not yet made its group.
  for (const target of [pid, -pid]) {
    try {
      Deno.kill(target, "SIGKILL");
    } catch {
      // Already gone.
    }
  }
}

// It keeps a variable for each running group, and its input closes the moment that we die.
// No id is stored for a later run to act on, by when it could be another process's.
const WATCHER = `trap '' HUP INT TERM
while read -r change; do eval "$change"; done
set | while IFS== read -r name _; do
  case $name in group_*) kill -9 "\${name#group_}" "-\${name#group_}";; esac
done`;

const running = new Set<number>();
let watcher: ChildProcess | undefined;

// An exit that does not wait must not leave a command at work: the next run would start it again beside it.
globalThis.addEventListener("unload", () => running.forEach(killGroup));

/** Has the group killed if bellhop ends before `unwatchGroup`. Calls `then` once the watcher has been told. */
export function watchGroup(pid: number, then: () => void): void {
  running.add(pid);
  const isUp = watcher?.pid !== undefined && watcher.exitCode === null && watcher.signalCode === null;
  if (!isUp) watcher = spawnHelper(WATCHER, "pipe");
  const changes = (isUp ? [pid] : [...running]).map((each) => `group_${each}=\n`).join("");
  if (watcher!.pid === undefined) then();
  else watcher!.stdin!.write(changes, then);
}

export function unwatchGroup(pid: number): void {
  running.delete(pid);
  watcher?.stdin?.write(`unset group_${pid}\n`);
}
