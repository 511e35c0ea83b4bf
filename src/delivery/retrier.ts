import type { Runtime } from "../io/runtime.ts";
import type { Notification } from "../model/notification.ts";
import type { Lease, Leases, Store } from "../store/store.ts";
import { sleep } from "../util/clock.ts";
import { BellhopError } from "../util/errors.ts";
import { sha256 } from "../util/hash.ts";
import { KeyedPool } from "../util/keyed_pool.ts";
import { dropOne } from "./dropping.ts";
import type { DeliveryObserver } from "./events.ts";
import { failureOf } from "./failure.ts";
import { listChanged, refTo } from "./list_ref.ts";
import { type Owner, triggerName } from "./owner.ts";
import type { Placement, RetryRules } from "./retry_rules.ts";
import { Scheduler } from "./scheduler.ts";
import {
  isWaiting,
  removalOf,
  type Selection,
  type SelectionGroup,
  type Stored,
  StoredDeliveries,
} from "./stored.ts";
import { WaitControl } from "./wait_control.ts";
import type { Waiting } from "./waiting.ts";

export interface RetryResult {
  readonly id: string;
  /**
   * `obsolete`: events have overtaken it, and it is dropped unsent. `held`: it was not tried, since an earlier
   * one with its key is left. `due`: it waits, and the scheduler that runs it tries it now.
   */
  readonly outcome:
    | "delivered"
    | "obsolete"
    | "due"
    | "held"
    | "failed"
    | "refused"
    | "unknown"
    | "interrupted";
  readonly reason?: string;
  /** The parked deliveries that were dropped with it. */
  readonly along?: readonly string[];
}

type Verdict = Omit<RetryResult, "id">;

/** `stored` is the delivery as it was before its turn. */
export type OnResult = (result: RetryResult, stored?: Stored) => void;

export class RetryUnderWay extends BellhopError {}

/** Retries take turns, so that two people who press the button deliver once. */
export async function takeRetryLease(leases: Leases): Promise<Lease> {
  const lease = await leases.take("retry");
  if (!lease) throw new RetryUnderWay("another retry is under way", "Try again when it has ended.");
  return lease;
}

export const UNKNOWN: Verdict = { outcome: "unknown", reason: "there is no such parked delivery" };

/** Nothing more is asked of whoever wanted the retry. */
export function isSettled({ outcome }: Verdict): boolean {
  return outcome === "delivered" || outcome === "obsolete" || outcome === "due";
}

const GROUPS_AT_ONCE = 64;
const READS_BETWEEN_TURNS = 256;

function behind(id: string): Verdict {
  return { outcome: "held", reason: `it is behind ${id}, which has to go first` };
}

interface RetrierOptions {
  /** For runs that may go side by side. */
  readonly leases?: Leases;
  /** Hears of the owners that this process does not run. */
  readonly observe?: DeliveryObserver;
}

/** One run of retries, under today's config. Each listener or service goes at its own pace. */
export class Retrier {
  #store: StoredDeliveries;
  #waiting: WaitControl;
  #stop: AbortSignal;
  #broken = new AbortController();
  /** For owners that this process does not run. Kept between deliveries, so that `rate` holds across them. */
  #schedulers = new Map<Owner, Scheduler>();
  /** For each delivery that was dropped with another, that one's id. */
  #droppedWith = new Map<string, string>();

  constructor(
    private readonly journal: Store,
    private readonly rules: RetryRules,
    private readonly runtime: Runtime,
    stop: AbortSignal,
    private readonly options: RetrierOptions = {},
  ) {
    this.#store = new StoredDeliveries(journal);
    this.#waiting = new WaitControl(journal);
    this.#stop = AbortSignal.any([stop, this.#broken.signal]);
  }

  /** `onResult` hears of each delivery that has had its turn. Throws if another retry is under way. */
  async run(selection: Pick<Selection, "groups">, onResult: OnResult): Promise<void> {
    const lease = await takeRetryLease(this.options.leases ?? this.journal.leases);
    this.#stop = AbortSignal.any([this.#stop, lease.lost]);
    try {
      const pool = new KeyedPool(GROUPS_AT_ONCE);
      for (const group of selection.groups) {
        pool.add(() => this.#runGroup(group, onResult));
        await pool.room();
      }
      await pool.idle();
    } finally {
      for (const scheduler of this.#schedulers.values()) await scheduler.close();
      await this.#waiting.close();
      await lease.release();
    }
    this.#broken.signal.throwIfAborted();
  }

  async #runGroup({ members }: SelectionGroup, onResult: OnResult): Promise<void> {
    const lanes = new KeyedPool(1);
    /** By key, the delivery that is left. */
    const blockers = new Map<string, string>();
    const take = async (stored: Stored, notification: Notification, key?: string): Promise<void> => {
      if (this.#stop.aborted) return;
      const blocker = key === undefined ? undefined : blockers.get(key);
      const verdict = await this.#retry(stored, notification, blocker);
      if (key !== undefined && !blocker && !isSettled(verdict)) blockers.set(key, stored.id);
      onResult({ id: stored.id, ...verdict }, stored);
    };
    const fail = (error: unknown): void => this.#broken.abort(error);
    try {
      for (const [index, { id }] of members.entries()) {
        // SQLite answers without a turn of the event loop, in which a signal is heard.
        if (index % READS_BETWEEN_TURNS === 0) await sleep(this.runtime.clock, 0, this.#stop);
        if (this.#stop.aborted) break;
        const stored = await this.#store.get(id);
        const notification = stored && await this.#store.notificationOf(stored);
        if (!stored || !notification) {
          onResult({ id, ...this.#alreadyDropped(id) ?? UNKNOWN });
          continue;
        }
        const { concurrency, key } = this.#laneOf(stored, notification);
        lanes.resize(concurrency);
        await lanes.room();
        lanes.add(() => take(stored, notification, key).catch(fail), key);
      }
    } catch (error) {
      fail(error);
    }
    await lanes.idle();
  }

  #laneOf(stored: Stored, notification: Notification): Pick<Placement, "concurrency" | "key"> {
    try {
      const { concurrency, key } = this.rules[stored.kind].place(stored, notification);
      const kept = isWaiting(stored) ? stored.key : key;
      // A key is a publisher's text, of any length.
      return { concurrency, key: kept && kept.length > 64 ? sha256(kept) : kept };
    } catch {
      // It is refused when its turn comes, unless it turns out to be obsolete.
      return { concurrency: 1 };
    }
  }

  #alreadyDropped(id: string): Verdict | undefined {
    const other = this.#droppedWith.get(id);
    return other === undefined ? undefined : { outcome: "obsolete", reason: `it went with ${other}` };
  }

  async #retry(stored: Stored, notification: Notification, blocker: string | undefined): Promise<Verdict> {
    const dropped = this.#alreadyDropped(stored.id);
    if (dropped) return dropped;
    if (isWaiting(stored)) return this.#retryWaiting(stored, notification);
    const reason = await this.rules[stored.kind].whyObsolete?.(stored, notification);
    if (reason === undefined) return blocker ? behind(blocker) : this.#send(stored, notification);
    const along = await dropOne(this.journal, this.rules, stored, notification);
    for (const id of along) this.#droppedWith.set(id, stored.id);
    return { outcome: "obsolete", reason, ...along.length > 0 && { along } };
  }

  /** It is left to the scheduler that runs it, if there is one. */
  async #retryWaiting(row: Waiting, notification: Notification): Promise<Verdict> {
    const owners = [row.owner];
    try {
      const { id } = this.rules[row.kind].place(row, notification).owner;
      if (id) owners.push(id);
    } catch {
      // Another config may have it.
    }
    const isOurs = (await Promise.all(owners.map((id) => this.#waiting.takeOver(id)))).every(Boolean);
    const ahead = await this.#waiting.ahead(row);
    await this.#waiting.hurry(row);
    if (!isOurs) return { outcome: "due", ...ahead && { reason: behind(ahead.id).reason } };
    // Its scheduler may have moved it on before it ended.
    const current = await this.#store.get(row.id);
    if (!current) return UNKNOWN;
    return ahead ? behind(ahead.id) : this.#send(current, notification);
  }

  /** `tried` is where it was when a reload or a stop cut it off. */
  async #send(stored: Stored, notification: Notification, tried?: Placement): Promise<Verdict> {
    let placement: Placement;
    let scheduler: Scheduler;
    // Nothing is awaited from here to the scheduler, or a reload could move the triggers in between.
    try {
      placement = this.rules[stored.kind].place(stored, notification);
      if (placement.first === undefined) {
        throw listChanged(
          stored.kind === "on_probe" ? "targets" : "triggers",
          stored.listener,
          stored.trigger,
        );
      }
      scheduler = placement.live ?? this.#schedulers.getOrInsertComputed(
        placement.owner,
        (owner) =>
          new Scheduler(owner, this.runtime, {
            stop: this.#stop,
            observe: this.options.observe,
            history: this.journal.history,
          }),
      );
    } catch (error) {
      if (!(error instanceof BellhopError)) throw error;
      return { outcome: "refused", reason: [error.message, error.hint].filter(Boolean).join(". ") };
    }
    if (tried?.owner === placement.owner && tried.live === placement.live) return { outcome: "interrupted" };
    const route = placement.owner.routeOf(notification);
    const result = await scheduler.retry(notification, placement.first, this.#stop);
    if (result.status === "done") {
      await this.journal.records.write(removalOf(stored.id, isWaiting(stored)));
      return { outcome: "delivered" };
    }
    if (result.status === "failed") {
      const failure = failureOf({ route, notification }, result);
      await this.#store.amend(stored, failure);
      return { outcome: "failed", reason: failure.reason };
    }
    const { index } = result;
    const reached = { trigger: triggerName(route.triggers[index], index), ref: refTo(route.shapes(), index) };
    await this.#store.amend(stored, { ...reached, reason: stored.reason, attempts: 0 });
    if (this.#stop.aborted) return { outcome: "interrupted" };
    return this.#send({ ...stored, ...reached }, notification, placement);
  }
}
