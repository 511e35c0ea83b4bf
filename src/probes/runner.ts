import { reasonOf } from "../util/errors.ts";
import { Heartbeat } from "./heartbeat.ts";
import { allowBoot, isDue, type MonitorContext, read, type Reading } from "./monitor.ts";
import { restartIfDue } from "./restart.ts";
import { startupOf, type Subject } from "./subject.ts";

export const REMEMBERED_SAMPLES = 40;

/** Keeps one series sampled, at a fixed rate. A reload replaces its subject and leaves its schedule. */
export class Runner {
  /** Latencies in milliseconds, the newest last. Those of failed samples are negative. */
  readonly samples: number[] = [];
  readonly heartbeat: Heartbeat | undefined;
  #running: Promise<void> = Promise.resolve();
  #isStopped = false;
  #isWoken = false;
  #sampling: AbortController | undefined;
  #endPause = (): void => {};

  constructor(public subject: Subject, private readonly context: () => MonitorContext) {
    this.heartbeat = subject.probe.heartbeat && new Heartbeat(() => this.subject, context);
  }

  /** `at` is the elapsed time from which its schedule counts, so that probes do not all fire at once. */
  start(at: number): void {
    this.#running = this.#run(at);
  }

  /** Brings the next reading forward to now, or to the end of the one under way. */
  wake(): void {
    this.#isWoken = true;
    this.#endPause();
  }

  /** Abandons a sample, and waits for a restart command. */
  stop(): Promise<void> {
    this.#isStopped = true;
    this.#sampling?.abort();
    this.wake();
    return this.#running;
  }

  #pause(ms: number): Promise<void> {
    if (this.#isWoken) return Promise.resolve();
    return new Promise((resolve) => {
      const cancel = this.context().runtime.clock.after(ms, resolve);
      this.#endPause = () => {
        cancel();
        resolve();
      };
    });
  }

  /** After an overrun the next reading comes at once, and missed ones are dropped. */
  async #run(at: number): Promise<void> {
    const { clock } = this.context().runtime;
    const { heartbeat, initialDelay, period } = this.subject.probe;
    let next = heartbeat ? clock.elapsed() : at + initialDelay;
    // The machine may have just booted, and the pod with it.
    await allowBoot(this.subject, this.context()).catch((error) => this.#logError(error));
    while (true) {
      await this.#pause(next - clock.elapsed());
      if (this.#isStopped) return;
      this.#isWoken = false;
      const { reading, hasRestarted } = await this.#take();
      const now = clock.elapsed();
      if (this.heartbeat) next = now + this.heartbeat.wait(reading?.state);
      else if (hasRestarted) next = now + period;
      else if (reading) next = Math.max(next + period, now);
      // Liveness that waits for a boot looks again as often as that can end.
      else next = now + Math.min(period, startupOf(this.subject)?.probe.period ?? period);
    }
  }

  async #take(): Promise<{ reading?: Reading; hasRestarted?: boolean }> {
    const isStopped = (): boolean => this.#isStopped;
    try {
      const reading = await this.#read(isStopped);
      if (reading?.sample) this.#remember(reading.sample);
      const hasRestarted = reading &&
        await restartIfDue(this.subject, reading.state, this.context(), isStopped);
      return { reading, hasRestarted };
    } catch (error) {
      this.#logError(error);
      return {};
    }
  }

  async #read(isStopped: () => boolean): Promise<Reading | undefined> {
    if (this.heartbeat) {
      return await isDue(this.subject, this.context()) ? { state: await this.heartbeat.check() } : undefined;
    }
    try {
      const sampling = this.#sampling = new AbortController();
      return await read(this.subject, this.context(), { sampling, isStopped });
    } finally {
      this.#sampling = undefined;
    }
  }

  #logError(error: unknown): void {
    this.context().runtime.log("error", "probe.error", reasonOf(error), { pod: this.subject.pod.name });
  }

  #remember({ passed, ms }: NonNullable<Reading["sample"]>): void {
    if (passed) this.context().uptime?.addSample(this.subject, ms);
    const latency = Math.max(1, Math.round(ms));
    if (this.samples.push(passed ? latency : -latency) > REMEMBERED_SAMPLES) this.samples.shift();
  }
}
