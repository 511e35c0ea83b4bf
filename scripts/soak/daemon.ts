import { type Running, until } from "../../tests/support/bellhop.ts";
import { expectSuccess, type Site } from "../bench/command.ts";

export const DESCRIPTOR_LIMIT = 1024;

/** The daemon under test, over all its restarts. Whatever it does wrong is thrown. */
export class Daemon implements AsyncDisposable {
  #running!: Running;

  constructor(private readonly site: Site) {}

  get pid(): number {
    return this.#running.pid;
  }

  async start(): Promise<void> {
    this.#running = await this.site.serve(`ulimit -n ${DESCRIPTOR_LIMIT}; trap '' XFSZ`);
  }

  async stop(signal: Deno.Signal): Promise<void> {
    this.signal(signal);
    const result = await this.#running.exit();
    // The cause may lie far back in its log.
    const errors = result.stderr.split("\n").filter((line) => /^error/i.test(line)).join("\n");
    if (signal !== "SIGKILL") expectSuccess({ ...result, stderr: errors || result.stderr });
  }

  async reload(): Promise<void> {
    const running = this.#running;
    // Only what it says from now on counts.
    running.stderr = "";
    this.signal("SIGHUP");
    await running.waitForStderr("daemon.reload");
    if (running.stderr.includes("daemon.reload.failed")) {
      throw new Error(`a reload failed: ${running.stderr}`);
    }
  }

  /** A listener's first start is at its source's end, so nothing may be sent before this. */
  async listening(count: number): Promise<void> {
    const announced = (): number => this.#running.stderr.split("Listening for").length - 1;
    await until(() => announced() >= count, () => `${count} listeners: ${this.#running.stderr}`);
  }

  pauseStderr(): Disposable {
    return this.#running.pauseStderr();
  }

  signal(signal: Deno.Signal): void {
    if (this.#running.hasExited) {
      throw new Error(`the daemon ended by itself: ${this.#running.stderr.slice(-500)}`);
    }
    this.#running.signal(signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#running?.[Symbol.asyncDispose]();
  }
}
