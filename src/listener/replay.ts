// Runs one notification through a listener again.
import type { Listener } from "../config/listeners.ts";
import type { DeliveryObserver } from "../delivery/events.ts";
import { failureOf } from "../delivery/failure.ts";
import { isListUnchanged, locate } from "../delivery/list_ref.ts";
import { listenerOwner } from "../delivery/owner.ts";
import { ParkedStore } from "../delivery/parked.ts";
import type { OnResult } from "../delivery/retrier.ts";
import { Scheduler } from "../delivery/scheduler.ts";
import {
  isWaiting,
  removalOf,
  type Stored,
  StoredDeliveries,
  waitingDeliveries,
} from "../delivery/stored.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Notification } from "../model/notification.ts";
import { encodeDelivery } from "../store/encoding.ts";
import type { Store } from "../store/store.ts";
import { BellhopError } from "../util/errors.ts";
import { groupOfOne } from "./groups/closed.ts";
import { accepts } from "./listener.ts";
import { noSuchListener } from "./pauses.ts";

/** The listeners that take the notification, or those of them with this name. Throws if there is none. */
export function listenersFor(
  all: readonly Listener[],
  notification: Notification,
  name?: string,
): Listener[] {
  const { event_type: event, sequence } = notification;
  const named = all.filter((each) => (name ?? each.name) === each.name);
  if (name !== undefined && named.length === 0) throw noSuchListener(name, all.map((each) => each.name));
  const taking = named.filter((each) => accepts(each, notification));
  if (taking.length > 0) return taking;
  const filtering = named.filter((each) => each.event === event).map((each) => each.name);
  if (filtering.length > 0) {
    throw new BellhopError(
      `${event}@${sequence} does not pass the filter of ${filtering.join(", ")}`,
      "bellhop events show names the condition that it fails.",
    );
  }
  if (name !== undefined) {
    throw new BellhopError(`listener ${name} takes ${named[0].event}, and not ${event}`);
  }
  throw new BellhopError(`no listener takes the event ${event}`, "Give its file with --config.");
}

async function storedCopies(
  journal: Store,
  { name }: Listener,
  notification: Notification,
): Promise<Stored[]> {
  const { event_type: event, sequence } = notification;
  const waiting = await waitingDeliveries(journal);
  const candidates: Stored[] = [
    ...await Array.fromAsync(
      new ParkedStore(journal).scan({ listener: name, search: `${event}@${sequence}` }),
    ),
    ...waiting,
  ];
  const store = new StoredDeliveries(journal);
  const copies: Stored[] = [];
  for (const stored of candidates) {
    if (stored.kind !== "trigger" || stored.listener !== name || stored.sequence !== String(sequence)) {
      continue;
    }
    // An Aviso server may use a sequence twice.
    const its = await store.notificationOf(stored);
    if (its && contentOf(its) === contentOf(notification)) copies.push(stored);
  }
  return copies;
}

function contentOf(notification: Notification): string {
  return encodeDelivery({ ...notification, cloudEvent: undefined });
}

export interface ReplayContext {
  readonly journal: Store;
  readonly runtime: Runtime;
  readonly stop: AbortSignal;
  /** All of today's. */
  readonly listeners: readonly Listener[];
  /** For a listener that this process does not run. */
  readonly observe?: DeliveryObserver;
  liveScheduler?(listener: Listener): Scheduler | undefined;
}

/**
 * Runs all of a listener's triggers, and then removes its parked or waiting copies. A failure parks nothing
 * new. Gives a result under the listener's name, and a copy that it settled. Hold the lease of retries.
 */
export async function replayThrough(
  listener: Listener,
  asked: Notification,
  { journal, runtime, stop, listeners, observe, liveScheduler }: ReplayContext,
): Promise<Parameters<OnResult>> {
  const id = listener.name;
  const notification = listener.group && !asked.group ? groupOfOne(asked, listener.group) : asked;
  const owner = listenerOwner(listener);
  const route = owner.routeOf(notification);
  // Aviso lets listeners share a name, and then only their triggers tell them apart.
  const hasTwin = listeners.some((each) =>
    each !== listener && each.name === id && each.event === listener.event
  );
  const copies = (await storedCopies(journal, listener, notification))
    .filter(({ ref }) => !hasTwin || isListUnchanged(ref!, route.shapes()));

  const live = liveScheduler?.(listener);
  const scheduler = live ?? new Scheduler(owner, runtime, { stop, observe, history: journal.history });
  const result = await scheduler.retry(notification, 0, stop).finally(() => live ?? scheduler.close());
  if (result.status === "done") {
    await journal.records.write(copies.flatMap((copy) => removalOf(copy.id, isWaiting(copy))));
    const along = copies.map((copy) => copy.id);
    return [{ id, outcome: "delivered", ...along.length > 0 && { along } }, copies[0]];
  }
  if (result.status !== "failed") {
    return [{ id, outcome: "interrupted", reason: "a reload or a stop cut it off" }];
  }
  const failure = failureOf({ route, notification }, result);
  for (const copy of copies) {
    // Moving it back would have a retry repeat triggers that have succeeded.
    const isReached = result.index >= (locate(copy.ref!, route.shapes()) ?? 0);
    if (isReached) await new StoredDeliveries(journal).amend(copy, failure);
  }
  return [{ id, outcome: "failed", reason: failure.reason }];
}
