import { KeyedPool } from "../util/keyed_pool.ts";
import type { Notification } from "../model/notification.ts";
import type { Item, Source } from "../model/source.ts";

/** Takes notifications in place of `handle`, and acknowledges each when it is safe. */
export interface Collector {
  /** Holds the loop until there is room for more. */
  add(item: Item): Promise<void> | undefined;
  /** Resolves after its last acknowledgement. */
  finish(hasInputEnded: boolean): Promise<void>;
}

/** What the loop does with a source's notifications. */
export interface LoopOptions {
  readonly concurrency: number;
  /** Given if the concurrency can change while it runs. */
  readonly pool?: KeyedPool;
  accepts(notification: Notification): boolean;
  readonly collector?: Collector;
  /** Notifications with an equal key are handled in order. */
  orderKey?(notification: Notification): string;
  /** Holds the loop until it may start. Resolves with what to call when it is over. */
  admit?(notification: Notification, stop: AbortSignal): Promise<() => void> | undefined;
  /** True once it is settled, false if it has to come again. That, or throwing, ends the loop. */
  handle(notification: Notification, halt: AbortSignal): Promise<boolean>;
  /** It takes no more notifications, although some may still be running. */
  onHalt?(): void;
  /** Makes the work so far durable. */
  flush(): Promise<void>;
}

/**
 * The one listener loop. It returns when the source ends or `stop` aborts, and throws the first failure.
 * Either way the running work has ended and the source has stored its cursor.
 */
export async function runLoop(source: Source, options: LoopOptions, stop: AbortSignal): Promise<void> {
  const failed = new AbortController();
  // A failure starts nothing new, but lets the notifications beside it run to their end.
  const halted = new AbortController();
  const halt = AbortSignal.any([stop, halted.signal]);
  const leave = (): void => {
    halted.abort();
    options.onHalt?.();
  };
  const fail = (error: unknown): void => {
    failed.abort(error);
    leave();
  };
  const pool = options.pool ?? new KeyedPool(options.concurrency);
  const isInline = options.concurrency === 1 && !options.pool;

  async function settle(item: Item, release: (() => void) | undefined): Promise<void> {
    try {
      if (!halt.aborted && await options.handle(item.notification, halt)) item.ack();
      else leave();
    } catch (error) {
      fail(error);
    }
    release?.();
  }

  try {
    for await (const batch of source.read(halt, () => options.flush())) {
      for (const item of batch) {
        if (!options.accepts(item.notification)) {
          item.ack();
          continue;
        }
        if (options.collector) {
          const room = options.collector.add(item);
          if (room) await room;
          if (halt.aborted) break;
          continue;
        }
        const admitted = options.admit?.(item.notification, halt);
        const release = admitted && await admitted;
        if (isInline) await settle(item, release);
        else {
          pool.add(() => settle(item, release), options.orderKey?.(item.notification));
          if (pool.isFull) await pool.room();
        }
        if (halt.aborted) break;
      }
      if (halt.aborted) break;
    }
  } catch (error) {
    fail(error);
  }
  await pool.idle();
  await options.collector?.finish(!halt.aborted).catch(fail);
  await source.close?.().catch(fail);
  failed.signal.throwIfAborted();
}
