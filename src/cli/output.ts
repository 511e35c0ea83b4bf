import type { Listener } from "../config/listeners.ts";
import { Output } from "../io/output.ts";
import type { Clock } from "../util/clock.ts";
import type { Env } from "../util/env.ts";
import type { Log } from "../util/log.ts";
import type { Arguments } from "./arguments.ts";
import { createLog } from "./logger.ts";

function hasColor(stream: { isTerminal(): boolean }, args: Arguments, env: Env): boolean {
  const when = args.get("color");
  return when === "always" || (when === "auto" && stream.isTerminal() && !env("NO_COLOR"));
}

export function openLog(args: Arguments, env: Env, clock: Clock): Log {
  const format = args.get("log-format") ?? (Deno.stderr.isTerminal() ? "text" : "json");
  return createLog({
    json: format === "json",
    color: hasColor(Deno.stderr, args, env),
    verbosity: args.all("verbose").length,
    env,
    clock,
  });
}

export function openStdout(args: Arguments, env: Env, onClosed: () => void): Output {
  return new Output(Deno.stdout, {
    color: hasColor(Deno.stdout, args, env),
    // Elsewhere a cursor or a parked delivery depends on each line being out.
    buffered: args.topic === "dispatch",
    onClosed,
  });
}

/** The daemon has other work, so a broken standard output fails only an echo. */
export function needsStdout(args: Arguments): boolean {
  return args.topic !== "listen";
}

/** Whether its triggers write to standard output. */
export function hasEcho({ triggers }: Listener): boolean {
  return triggers.some(({ settings }) => settings.type === "echo");
}
