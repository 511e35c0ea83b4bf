import { KeyedPool } from "../util/keyed_pool.ts";
import type { Notification } from "../model/notification.ts";
import type { Item, Source } from "../model/source.ts";

/** What the loop does with a source's notifications. */
export interface LoopHandler {
  readonly concurrency: number;
  /** Given if the concurrency can change while it runs. */
  readonly lanes?: KeyedPool;
  accepts(notification: Notification): boolean;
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
export async function runLoop(source: Source, handler: LoopHandler, stop: AbortSignal): Promise<void> {
  const failed = new AbortController();
  // A failure starts nothing new, but lets the notifications beside it run to their end.
  const halted = new AbortController();
  const halt = AbortSignal.any([stop, halted.signal]);
  const leave = (): void => {
    halted.abort();
    handler.onHalt?.();
  };
  const fail = (error: unknown): void => {
    failed.abort(error);
    leave();
  };
  const lanes = handler.lanes ?? new KeyedPool(handler.concurrency);
  const isInline = handler.concurrency === 1 && !handler.lanes;

  async function settle(item: Item, release: (() => void) | undefined): Promise<void> {
    try {
      if (!halt.aborted && await handler.handle(item.notification, halt)) item.ack();
      else leave();
    } catch (error) {
      fail(error);
    }
    release?.();
  }

  try {
    for await (const batch of source.read(halt, () => handler.flush())) {
      for (const item of batch) {
        if (!handler.accepts(item.notification)) {
          item.ack();
          continue;
        }
        const admitted = handler.admit?.(item.notification, halt);
        const release = admitted && await admitted;
        if (isInline) await settle(item, release);
        else {
          lanes.add(() => settle(item, release), handler.orderKey?.(item.notification));
          if (lanes.isFull) await lanes.room();
        }
        if (halt.aborted) break;
      }
      if (halt.aborted) break;
    }
  } catch (error) {
    fail(error);
  }
  await lanes.idle();
  await source.close?.().catch(fail);
  failed.signal.throwIfAborted();
}
