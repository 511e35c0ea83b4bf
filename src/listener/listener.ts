import type { Listener } from "../config/listeners.ts";
import { ByteBudget } from "../util/byte_budget.ts";
import { KeyedPool } from "../util/keyed_pool.ts";
import { largeSize } from "../model/large_notification.ts";
import { asText } from "../util/json.ts";
import { type Notification, notificationValue } from "../model/notification.ts";
import {
  type BusyTrigger,
  type DeliveryObserver,
  TriggerChain,
  type TriggerFailed,
} from "../delivery/chain.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Source } from "../model/source.ts";
import { runLoop } from "./loop.ts";

export interface ListenerHooks {
  /** Stores a final failure, so that the listener can go on. Without it, a failure ends the listener. */
  park?(notification: Notification, failure: TriggerFailed): Promise<void>;
  onDelivery?: DeliveryObserver;
  /** A matching notification went through all its triggers. */
  onDone?(): void;
  /** Gives it to someone else before it counts as finished. False if they did not finish it. */
  handOver?(notification: Notification): Promise<boolean>;
  /** A stop, a reload or a failure left it at the trigger at `index`. */
  onUnfinished?(notification: Notification, index: number): void;
  /** The index of the trigger to start at, where earlier ones have already run. */
  resumeAt?(notification: Notification): number | undefined;
}

export function accepts({ event, conditions }: Listener, notification: Notification): boolean {
  return (notification.event_type === event || event === "") &&
    conditions.every(({ path, holds }) => holds(notificationValue(notification, path)));
}

/** One config of a listener. It stays open until the last attempt that began under it has ended. */
interface Version {
  readonly listener: Listener;
  readonly runtime: Runtime;
  readonly hooks: ListenerHooks;
  readonly chain: TriggerChain;
  readonly replaced: AbortController;
  /** Aborts at a stop too. */
  readonly ended: AbortSignal;
  users: number;
}

// Shared by all listeners, so that ten of them need little more memory than one.
const largeNotifications = new ByteBudget(32 * 1024 * 1024);

/** A listener at work on one source. */
export class ListenerRun {
  #current: Version;
  #open = new Set<Version>();
  #lanes: KeyedPool | undefined;
  #hasFailed = false;

  constructor(
    listener: Listener,
    private readonly source: Source,
    runtime: Runtime,
    private readonly stop: AbortSignal,
    hooks: ListenerHooks = {},
  ) {
    this.#current = this.#version(listener, runtime, hooks);
    if (hooks.resumeAt) this.#lanes = new KeyedPool(listener.concurrency);
  }

  #version(listener: Listener, runtime: Runtime, hooks: ListenerHooks): Version {
    const chain = new TriggerChain(listener, runtime, hooks.onDelivery);
    const replaced = new AbortController();
    const ended = AbortSignal.any([this.stop, replaced.signal]);
    const version = { listener, runtime, hooks, chain, replaced, ended, users: 0 };
    this.#open.add(version);
    return version;
  }

  /** It still takes notifications. */
  get isActive(): boolean {
    return this.#open.size > 0 && !this.#hasFailed && !this.stop.aborted;
  }

  /** Takes on a new config with the same `order_by`. What is under way goes on under it at its next attempt. */
  reconfigure(listener: Listener, runtime: Runtime, hooks: ListenerHooks): void {
    const old = this.#current;
    this.#current = this.#version(listener, runtime, hooks);
    old.replaced.abort();
    this.#lanes!.resize(listener.concurrency);
    this.source.resize?.(listener.concurrency);
  }

  /** The triggers that notifications are at just now. */
  busyTriggers(): BusyTrigger[] {
    return [...this.#open].flatMap(({ chain }) => chain.busy());
  }

  /** Runs until the source ends or `stop` aborts. */
  async run(): Promise<void> {
    const { concurrency, orderBy } = this.#current.listener;
    try {
      await runLoop(this.source, {
        concurrency,
        lanes: this.#lanes,
        accepts: (notification) => accepts(this.#current.listener, notification),
        orderKey: orderBy && ((notification) => asText(notificationValue(notification, orderBy) ?? null)),
        admit: (notification, stop) => {
          const size = largeSize(notification);
          return size ? largeNotifications.take(this, size, this.#current.runtime.clock, stop) : undefined;
        },
        flush: () => this.#flush(),
        handle: (notification) => this.#handle(notification),
      }, this.stop);
    } finally {
      for (const { chain } of this.#open) chain[Symbol.dispose]();
      this.#open.clear();
    }
  }

  async #flush(): Promise<void> {
    for (const version of [...this.#open]) {
      const isOver = version !== this.#current && version.users === 0;
      await version.chain.flush();
      if (isOver && this.#open.delete(version)) version.chain[Symbol.dispose]();
    }
  }

  async #handle(notification: Notification): Promise<boolean> {
    while (true) {
      const version = this.#current;
      const { chain, hooks, ended } = version;
      version.users++;
      const outcome = await chain.run(notification, ended, hooks.resumeAt?.(notification));
      version.users--;
      if (outcome.status === "done") hooks.onDone?.();
      else if (outcome.status === "failed" && hooks.park) await hooks.park(notification, outcome.error);
      else {
        hooks.onUnfinished?.(notification, outcome.status === "failed" ? outcome.error.index : outcome.index);
        // A reload has come meanwhile, and its config gets a try.
        if (version !== this.#current && !this.stop.aborted) continue;
        if (outcome.status === "interrupted") return false;
        this.#hasFailed = true;
        throw outcome.error;
      }
      return hooks.handOver?.(notification) ?? true;
    }
  }
}

/** Runs a listener whose config never changes, until the source ends or `stop` aborts. */
export async function runListener(...settings: ConstructorParameters<typeof ListenerRun>): Promise<void> {
  await new ListenerRun(...settings).run();
}
