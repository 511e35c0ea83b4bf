import type { Runtime } from "../io/runtime.ts";
import { type Notification, parseSequence } from "../model/notification.ts";
import { decodeDelivery, encodeDelivery } from "../store/encoding.ts";
import type { WaitStore } from "../store/memory.ts";
import { persistently } from "../store/persist.ts";
import type { Table } from "../store/store.ts";
import { refTo } from "./list_ref.ts";
import { type Owner, triggerName } from "./owner.ts";
import type { Delivery, Wait } from "./steps.ts";
import type { WaitList } from "./wait_list.ts";
import { type Waiting, WAITING_BODIES } from "./waiting.ts";

export function inlineNotification({ body, sequence }: Waiting): Notification | undefined {
  return body === undefined ? undefined : decodeDelivery(body, parseSequence(sequence)!);
}

/** As much of a row's notification as chooses its route. */
export function routingOf(row: Waiting): Notification {
  const { event: event_type, isIncomplete } = row;
  return inlineNotification(row) ?? { event_type, sequence: 0, identifier: {}, payload: null, isIncomplete };
}

function keyOf(owner: Owner, notification: Notification): Pick<Waiting, "key" | "ordering"> {
  return { key: owner.routeOf().orderKey?.(notification, 0), ordering: owner.ordering };
}

/** Writes, reads and removes the rows of waiting deliveries. It waits out a journal that is unavailable. */
export class WaitRows {
  #bodies: Pick<Table<string>, "get" | "update">;
  #removals = new Set<Promise<unknown>>();
  #closing = new AbortController();

  constructor(
    private readonly list: WaitList,
    store: WaitStore,
    private readonly runtime: Pick<Runtime, "clock" | "log">,
    private readonly stop: AbortSignal,
  ) {
    this.#bodies = store.records.table(WAITING_BODIES);
  }

  /** The row shows in the list before `stored` resolves. That rejects if a write fails after `giveUp`. */
  async save(
    owner: Owner,
    delivery: Delivery,
    index: number,
    wait: Wait,
    giveUp = this.stop,
  ): Promise<{ stored: Promise<unknown> }> {
    const { route, notification, order, row: old } = delivery;
    const id = this.list.idOf(delivery);
    const isInline = route.kind === "on_probe";
    if (!old && !isInline) {
      const body = encodeDelivery(notification);
      await persistently(() => this.#bodies.update(id, () => body), this.runtime, this.stop);
    }
    const row: Waiting = {
      type: "delivery",
      id,
      owner: owner.id,
      kind: route.kind,
      listener: route.name,
      event: notification.event_type,
      sequence: String(notification.sequence),
      body: isInline ? encodeDelivery(notification) : undefined,
      isIncomplete: notification.isIncomplete,
      ...isInline
        ? { key: old ? old.key : route.orderKey?.(notification, index) }
        : keyOf(owner, notification),
      order,
      trigger: triggerName(route.triggers[index], index),
      ref: refTo(route.shapes(), index),
      ...wait,
    };
    // A row that somebody has dropped meanwhile stays dropped.
    const stored = this.list.timers.update(id, (now) => old && !now ? undefined : row, giveUp);
    stored.catch(() => {});
    return { stored };
  }

  /** Undefined if the delivery has been finished elsewhere. */
  async notificationOf(row: Waiting): Promise<Notification | undefined> {
    const body = row.body ?? await persistently(() => this.#bodies.get(row.id), this.runtime, this.stop);
    return inlineNotification({ ...row, body });
  }

  /** Gives a listener's rows today's keys, after an edit of its `order_by` or `on_failure`. */
  async rekey(owner: Owner): Promise<void> {
    for (const row of this.list.rows.values().filter((row) => row.ordering !== owner.ordering).toArray()) {
      if (this.stop.aborted) return;
      const notification = await this.notificationOf(row);
      if (notification) this.list.amend(row.id, () => keyOf(owner, notification));
    }
  }

  /** It leaves the list at once. If that is never stored, the delivery is repeated. */
  remove({ id, body }: Waiting): void {
    const removal = this.list.timers.update(id, () => undefined, this.#closing.signal)
      .then(() => body ?? this.#bodies.update(id, () => undefined))
      .catch(() => {})
      .finally(() => this.#removals.delete(removal));
    this.#removals.add(removal);
  }

  /** Resolves once the removals are stored, or have had one more try. A run from cron has to end. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#removals);
  }
}
