import type { Listener } from "../config/listeners.ts";
import type { Clock } from "../util/clock.ts";
import { reasonOf } from "../util/errors.ts";
import type { Sequence } from "../model/notification.ts";
import type { Position } from "../model/position.ts";
import type { BusyTrigger } from "../delivery/chain.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Store } from "../store/store.ts";
import { type ListenerHooks, ListenerRun } from "../listener/listener.ts";
import { parkingHook } from "../delivery/hooks.ts";
import { type ListRef, locate, refTo, triggerShapes } from "../delivery/list_ref.ts";
import { Trouble } from "../delivery/parking.ts";
import type { CursorHandle } from "../sources/aviso/cursors.ts";
import type { Source } from "../model/source.ts";
import { type DeliveryStats, Throughput } from "../status/counters.ts";

/** What a listener needs for one stretch of work, from a start or a reload to the next. */
interface Assignment {
  readonly listener: Listener;
  readonly runtime: Runtime;
  readonly journal: Store | undefined;
  readonly stats: DeliveryStats;
  /** While this stays equal, a reload leaves the source open. */
  readonly sourceSettings: readonly unknown[];
  open(stop: AbortSignal): Promise<Source>;
  onFailed(error: unknown): void;
}

/** One listener's place in the daemon. It outlives reloads, each of which begins a new assignment. */
export class ListenerSupervisor {
  state: "starting" | "running" | "reconnecting" | "stopped" = "starting";
  lastError: { readonly at: number; readonly message: string } | undefined;
  parked = 0;
  cursorHandle: CursorHandle | undefined;
  source: Source | undefined;
  /** It has opened its source before. */
  hasRun = false;
  /** Resolves when the latest assignment has ended. Never rejects. */
  ended: Promise<void> = Promise.resolve();
  readonly throughput: Throughput;
  #stop = new AbortController();
  #assignment: Assignment | undefined;
  #run: ListenerRun | undefined;
  /** For each notification that a reload or a failure cut off, the trigger to go on with. */
  #interrupted = new Map<Sequence, ListRef>();

  /** `key` is that of an Aviso cursor. `from` beats the listener's own start. */
  constructor(
    public listener: Listener,
    readonly key: string | undefined,
    readonly from: Position | undefined,
    private readonly clock: Clock,
  ) {
    this.throughput = new Throughput(clock);
  }

  get hasFinishedAny(): boolean {
    return this.throughput.total + this.parked > 0;
  }

  noteError(message: string): void {
    this.lastError = { at: this.clock.now(), message };
  }

  busyTriggers(): BusyTrigger[] {
    return this.#run?.busyTriggers() ?? [];
  }

  /** Takes on a config in place if it can, and else once the running attempts have ended. */
  begin(assignment: Assignment): void {
    const old = this.#assignment;
    this.listener = assignment.listener;
    this.#assignment = assignment;
    const isSameSource = old?.sourceSettings.every((each, index) =>
      each === assignment.sourceSettings[index]
    );
    if (isSameSource && this.state === "running" && this.#run?.isActive) {
      return this.#run.reconfigure(assignment.listener, ...this.#setting(assignment, this.#stop.signal));
    }
    this.stop();
    const { signal } = this.#stop = new AbortController();
    if (this.state === "stopped") this.state = "starting";
    this.ended = this.ended.then(() => signal.aborted ? undefined : this.#work(assignment, signal));
  }

  stop(): Promise<void> {
    this.#stop.abort();
    return this.ended;
  }

  #setting(
    { listener, runtime: shared, journal, stats }: Assignment,
    stop: AbortSignal,
  ): [Runtime, ListenerHooks] {
    const runtime = this.#notingErrors(shared);
    const shapes = triggerShapes(listener);
    return [runtime, {
      park: journal && parkingHook(listener, journal, runtime, stop, () => this.parked++),
      onDelivery: stats.observer(listener.name),
      onDone: () => this.throughput.add(),
      onUnfinished: ({ sequence }, index) => {
        if (index > 0) this.#interrupted.set(sequence, refTo(shapes, index));
      },
      resumeAt: ({ sequence }) => {
        const ref = this.#interrupted.get(sequence);
        return ref && this.#interrupted.delete(sequence) ? locate(ref, shapes) : undefined;
      },
    }];
  }

  async #work(assignment: Assignment, stop: AbortSignal): Promise<void> {
    try {
      this.state = assignment.listener.source === "journal" ? "running" : "starting";
      this.source = await assignment.open(stop);
      this.hasRun = true;
      const [runtime, hooks] = this.#setting(assignment, stop);
      this.#run = new ListenerRun(assignment.listener, this.source, runtime, stop, hooks);
      await this.#run.run();
    } catch (error) {
      const { listener, runtime, journal, onFailed } = this.#assignment!;
      this.noteError(reasonOf(error));
      const isLatest = (): boolean => this.#stop.signal === stop;
      if (journal && isLatest()) await new Trouble(journal, runtime).listenerStopped(listener, error);
      // A reload has come meanwhile, and its config gets a try.
      if (!isLatest()) {
        return runtime.log("warn", "daemon.listener.restarted", reasonOf(error), { listener: listener.name });
      }
      this.state = "stopped";
      onFailed(error);
    }
  }

  /** What the listener's work logs as trouble is its last error. */
  #notingErrors(runtime: Runtime): Runtime {
    return {
      ...runtime,
      log: (level, event, message, attributes) => {
        if (level === "warn" || event === "client.trigger.retrying") this.noteError(message);
        runtime.log(level, event, message, attributes);
      },
    };
  }
}
