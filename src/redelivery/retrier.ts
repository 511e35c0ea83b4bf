import type { Listener } from "../config/listeners.ts";
import type { LoadedConfig } from "../config/load.ts";
import { BellhopError } from "../util/errors.ts";
import type { Notification } from "../model/notification.ts";
import { listenerOwner, triggerName } from "../delivery/owner.ts";
import { Scheduler } from "../delivery/scheduler.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Store } from "../store/store.ts";
import { listChanged, locate, refTo, triggerShapes } from "../delivery/list_ref.ts";
import { type Parked, ParkedStore, type Resent } from "../delivery/parked.ts";
import { failureOf } from "../delivery/failure.ts";
import { resendAlert } from "./alert.ts";

export interface RetryResult {
  readonly id: string;
  /** `obsolete` is a failure alert whose incident is over: it is dropped unsent. */
  readonly outcome: "delivered" | "obsolete" | "failed" | "refused" | "unknown" | "interrupted";
  readonly reason?: string;
}

export class RetryUnderWay extends BellhopError {}

function onlyOne<Item>(items: readonly Item[]): Item | undefined {
  return items.length === 1 ? items[0] : undefined;
}

/** Where in today's config a parked trigger is. Throws if that is in doubt. */
function resumePoint(parked: Parked, listeners: readonly Listener[]): { listener: Listener; first: number } {
  const ref = parked.ref!;
  const named = listeners.filter(({ name, event }) => name === parked.listener && event === parked.event);
  if (named.length === 0) {
    throw new BellhopError(`no listener ${parked.listener} is configured`, "Give its file with --config");
  }
  // Aviso lets listeners share a name, and then only unchanged triggers or an id tell them apart.
  const unchanged = named.find((each) => JSON.stringify(triggerShapes(each)) === JSON.stringify(ref.list));
  const withId = named.filter((each) => triggerShapes(each).some(({ id }) => id && id === ref.id));
  const listener = unchanged ?? onlyOne(named) ?? onlyOne(withId);
  const first = listener && locate(ref, triggerShapes(listener));
  if (listener && first !== undefined) return { listener, first };
  throw listChanged("triggers", parked.listener, parked.trigger);
}

/** Retries parked deliveries under today's config, one at a time. */
export class Retrier {
  #store: ParkedStore;
  /** Kept between deliveries, so that `rate` holds across them. */
  #schedulers = new Map<Listener, Scheduler>();

  constructor(
    private readonly journal: Store,
    private readonly config: LoadedConfig,
    private readonly runtime: Runtime,
  ) {
    this.#store = new ParkedStore(journal);
  }

  /** Throws if another retry is under way. */
  async *retry(ids: readonly string[], stop: AbortSignal): AsyncGenerator<RetryResult> {
    const claim = await this.#store.claimRetries();
    if (!claim) throw new RetryUnderWay("another retry is under way", "Try again when it has ended.");
    try {
      const ended = AbortSignal.any([stop, claim.lost]);
      for (const id of ids) if (!ended.aborted) yield { id, ...await this.#retryOne(id, ended) };
    } finally {
      for (const scheduler of this.#schedulers.values()) await scheduler.close();
      this.#schedulers.clear();
      await claim.release();
    }
  }

  async #retryOne(id: string, stop: AbortSignal): Promise<Omit<RetryResult, "id">> {
    const parked = await this.#store.get(id);
    const notification = parked && await this.#store.notificationOf(parked);
    if (!parked || !notification) return { outcome: "unknown", reason: "there is no such parked delivery" };
    let resent: Resent;
    try {
      resent = await this.#resend(parked, notification, stop);
    } catch (error) {
      if (!(error instanceof BellhopError)) throw error;
      return { outcome: "refused", reason: [error.message, error.hint].filter(Boolean).join(". ") };
    }
    if (resent === "delivered" || resent === "obsolete") await this.#store.remove(id);
    if (typeof resent === "string") return { outcome: resent };
    await this.#store.amend(parked, resent);
    return { outcome: "failed", reason: resent.reason };
  }

  async #resend(parked: Parked, notification: Notification, stop: AbortSignal): Promise<Resent> {
    const { journal, config, runtime } = this;
    if (parked.kind === "unreadable") {
      throw new BellhopError("it is not a notification, and can only be dropped");
    }
    if (parked.kind === "on_probe") {
      return resendAlert(parked, notification, { journal, config, runtime }, stop);
    }
    const { listener, first } = resumePoint(parked, config.listeners);
    const owner = listenerOwner(listener);
    const route = owner.routeOf();
    const scheduler = this.#schedulers.getOrInsertComputed(
      listener,
      () => new Scheduler(owner, runtime, { stop }),
    );
    const result = await scheduler.retry(notification, first, stop);
    if (result.status === "failed") return failureOf({ route, notification }, result);
    if (result.status === "done") return "delivered";
    const { index } = result;
    await this.#store.amend(parked, {
      trigger: triggerName(route.triggers[index], index),
      ref: refTo(route.shapes(), index),
      reason: parked.reason,
      attempts: 0,
    });
    return "interrupted";
  }
}
