import { join, resolve } from "node:path";
import { type Running, Workspace } from "../../tests/support/bellhop.ts";
import { bundle, RUN_BUNDLE } from "../bundle.ts";
import { RUNTIME_FLAGS } from "../runtime_flags.ts";

/** The command line that starts bellhop as users do: what `BELLHOP_BIN` names, or a fresh bundle in `dir`. */
export async function bellhopCommand(dir: string): Promise<string[]> {
  const named = Deno.env.get("BELLHOP_BIN");
  const path = named ? resolve(named) : join(dir, "bellhop.js");
  if (!named) await bundle(path);
  if (path.endsWith(".ts")) return [Deno.execPath(), "run", "--quiet", "-A", ...RUNTIME_FLAGS, path];
  return path.endsWith(".js") ? [Deno.execPath(), ...RUN_BUNDLE, path] : [path];
}

/** A workspace in which bellhop is `command`, and reads the config given to `configure`. */
export class Site extends Workspace {
  constructor(readonly command: readonly string[]) {
    super();
  }

  configure(config: unknown): void {
    this.write(".config/bellhop/config.yaml", config);
  }

  override start(args: string[]): Running {
    return this.spawn([...this.command, ...args]);
  }

  /** Starts bellhop with its output in the file `stdout`, since a long one must not pile up in this process. */
  startToFile(args: string[]): Running {
    return this.spawn(["sh", "-c", 'exec "$@" >stdout', "sh", ...this.command, ...args]);
  }

  /** Starts the daemon, after the shell line `setUp` if there is one, and waits until its endpoint is open. */
  async serve(setUp?: string): Promise<Running> {
    const daemon = setUp
      ? this.spawn(["sh", "-c", `${setUp}; exec "$@"`, "sh", ...this.command, "listen"])
      : this.start(["listen"]);
    try {
      await daemon.waitForStderr("Serving on");
      return daemon;
    } catch (error) {
      await daemon[Symbol.asyncDispose]();
      throw error;
    }
  }
}

export function expectSuccess({ code, stderr }: { code: number; stderr: string }): void {
  if (code !== 0) throw new Error(`a program exited with ${code}: ${stderr.slice(-500)}`);
}

export function expectCount(what: string, actual: number, expected: number): void {
  if (actual !== expected) throw new Error(`expected ${expected} ${what}, and found ${actual}`);
}
