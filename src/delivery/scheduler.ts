import type { Runtime } from "../io/runtime.ts";
import type { Notification } from "../model/notification.ts";
import { memoryStore, type WaitStore } from "../store/memory.ts";
import { persistently } from "../store/persist.ts";
import { SECOND } from "../util/duration.ts";
import { Wakeup } from "../util/wakeup.ts";
import type { BusyTrigger } from "./chain.ts";
import { isListUnchanged, relocate } from "./list_ref.ts";
import type { Announce } from "./outage_publisher.ts";
import type { Owner } from "./owner.ts";
import { DeliveryRunner, type RunnerOptions } from "./runner.ts";
import type { Result } from "./steps.ts";
import { type Turn, WaitList } from "./wait_list.ts";
import { routingOf, WaitRows } from "./wait_rows.ts";
import type { Waiting } from "./waiting.ts";

export interface SchedulerOptions extends RunnerOptions {
  /** Without one, deliveries wait in this process. */
  readonly store?: WaitStore;
  readonly announce?: Announce;
}

/** Says which target of an alert to send. */
export interface Start {
  readonly first: number;
  readonly order: number;
}

/** How long an alert that can be neither delivered nor parked rests. */
export const UNPARKED_DELAY = 30 * SECOND;
// In memory a row holds its notification too.
const MOST_ROWS_IN_MEMORY = 10_000;

/** Gives lanes to one owner's deliveries: new ones, those that have waited, and parked ones that are retried. */
export class Scheduler {
  #failed = new AbortController();
  /** Aborts with the error when a delivery that has waited fails for good, and is not parked. */
  readonly failed = this.#failed.signal;
  #list: WaitList;
  #rows: WaitRows;
  #runner: DeliveryRunner;
  #loading: Promise<void> | undefined;
  #rekeying: Promise<void> | undefined;
  #running = 0;
  #arrivals = 0;
  #isPumping = false;
  #isClosing = false;
  #changed = new Wakeup();

  constructor(private owner: Owner, private runtime: Runtime, private readonly options: SchedulerOptions) {
    const store = options.store ?? memoryStore(runtime.clock);
    this.#list = new WaitList(owner, store, runtime, options.announce, () => this.#wake());
    this.#rows = new WaitRows(this.#list, store, runtime, options.stop);
    this.#runner = new DeliveryRunner(owner, runtime, this.#list, this.#rows, options);
    this.#loading = persistently(() => this.#list.timers.sync(), runtime, options.stop).then(() => {
      this.#loading = undefined;
      this.#hurryChanged();
    });
    this.#loading.catch(() => {});
    if (options.store) this.#rekey();
  }

  /** What is under way goes on under the new config at its next attempt. */
  reconfigure(owner: Owner, runtime: Runtime): void {
    [this.owner, this.runtime] = [owner, runtime];
    this.#runner.reconfigure(owner, runtime);
    this.#list.reassign(owner);
    this.#hurryChanged();
    this.#rekey();
    this.#wake();
  }

  /** Nothing starts meanwhile, or it could overtake a row that has an old key. */
  #rekey(): void {
    if (this.owner.kind !== "trigger") return;
    const rekeying = (this.#rekeying ?? this.#loading ?? Promise.resolve())
      .then(() => this.#rows.rekey(this.owner))
      .catch((error) => this.options.stop.aborted || this.#failed.abort(error))
      .then(() => {
        if (this.#rekeying === rekeying) this.#rekeying = undefined;
        this.#wake();
      });
    this.#rekeying = rekeying;
  }

  /** Whoever edits a trigger has probably mended it. */
  #hurryChanged(): void {
    const changed = this.#list.rows.values().filter((row) =>
      row.until !== undefined &&
      !isListUnchanged(row.ref, this.owner.routeOf(routingOf(row)).shapes())
    ).toArray();
    if (changed.length > 0) this.#list.destinations.hurry();
    for (const row of changed) this.hurry(row);
  }

  /** Makes a waiting delivery due, unless it waits out an outage. */
  hurry({ id, heldBy, due }: Waiting): void {
    if (!heldBy && due > 0) this.#list.amend(id, () => ({ due: 0 }));
  }

  /** The deliveries that wait, as far as the journal can say. */
  async waiting(): Promise<Waiting[]> {
    await this.#list.timers.sync().catch(() => {});
    return [...this.#list.rows.values()];
  }

  /** The trigger that a waiting delivery is at, in today's config. */
  targetOf(row: Waiting): number | undefined {
    return relocate(row.ref, this.owner.routeOf(routingOf(row)).shapes());
  }

  /**
   * True once the notification is delivered, parked or stored to wait. False if it has to come again.
   * Throws a final failure that is not parked.
   */
  async deliver(notification: Notification, halt: AbortSignal, start?: Start): Promise<boolean> {
    const { store, resumePoints } = this.options;
    const order = start?.order ?? (store ? Number(notification.sequence) : ++this.#arrivals);
    const syncing = this.#sync(halt);
    if (syncing && !await syncing) return false;
    // An alert never queues behind others: its source would not keep it in order.
    while (!start && this.#isHeldBack(notification, order)) {
      if (halt.aborted || (this.options.once && this.#isAtRest)) return false;
      await this.#changed.wait(halt);
    }
    const route = this.owner.routeOf(notification);
    const ref = resumePoints?.get(notification.sequence);
    if (ref) resumePoints!.delete(notification.sequence);
    const first = start?.first ?? (ref && relocate(ref, route.shapes())) ?? 0;
    const delivery = { route, notification, first, order };
    if (this.#list.rows.size > 0 && this.#list.has(delivery)) return true;
    let outcome: boolean | { stored: Promise<unknown> };
    this.#running++;
    try {
      outcome = await this.#runner.run(delivery, halt);
    } finally {
      this.#running--;
      this.#wake();
    }
    if (typeof outcome === "boolean") return outcome;
    await outcome.stored;
    // A row in memory is nothing that a cursor may pass.
    if (store || this.owner.onFailure === "park") return true;
    const id = this.#list.idOf(delivery);
    while (this.#list.rows.has(id) && !halt.aborted) await this.#changed.wait(halt);
    return !this.#list.rows.has(id);
  }

  /** Resolves with false if `halt` comes first. Alerts do not wait for a journal. */
  #sync(halt: AbortSignal): Promise<boolean> | undefined {
    const { needsSync, timers } = this.#list;
    if (this.owner.kind === "on_probe") {
      return needsSync ? timers.sync().then(() => true, () => true) : undefined;
    }
    if (!this.#loading && !needsSync) return undefined;
    return persistently(() => timers.sync(), this.runtime, halt).then(() => true, (error) => {
      if (halt.aborted) return false;
      throw error;
    });
  }

  #isHeldBack(notification: Notification, order: number): boolean {
    if (this.#running >= this.owner.concurrency) return true;
    const { size } = this.#list.timers.entries;
    if (size === 0) return false;
    if (this.#isPumping || this.#rekeying || (!this.options.store && size >= MOST_ROWS_IN_MEMORY)) {
      return true;
    }
    return this.#list.holdsBack(this.owner.routeOf().orderKey?.(notification, 0), order, this.#running === 0);
  }

  /** Nothing runs, and nothing is due. */
  get #isAtRest(): boolean {
    return this.#running === 0 && !this.#isPumping && !this.#rekeying && !this.#list.timers.isAboutToFire;
  }

  /** Gives free lanes to what is due, and only then to new deliveries. */
  #wake(): void {
    if (this.#list.timers.entries.size === 0) return this.#changed.notify();
    if (this.#isPumping) return;
    this.#isPumping = true;
    // Later, when the change that woke us is complete.
    queueMicrotask(() => {
      this.#isPumping = false;
      const mayStart = !this.#isClosing && !this.#rekeying && !this.options.stop.aborted &&
        !this.failed.aborted;
      while (mayStart && this.#running < this.owner.concurrency) {
        const turn = this.#list.next();
        if (!turn) break;
        this.#resume(turn);
      }
      this.#changed.notify();
    });
  }

  async #resume(turn: Turn): Promise<void> {
    const { row, trial } = turn;
    this.#running++;
    try {
      const delivery = await this.#runner.deliveryOf(row);
      if (delivery) await this.#runner.run({ ...delivery, trial }, this.options.stop);
    } catch (error) {
      if (row.kind === "trigger") this.#failed.abort(error);
      else {
        const due = this.runtime.clock.now() + UNPARKED_DELAY;
        this.#list.amend(row.id, () => ({ heldBy: undefined, due }));
      }
    }
    this.#list.finish(turn);
    this.#running--;
    this.#wake();
  }

  /** Gives a parked delivery one more go, in a lane and at the pace of the others. It does not wait. */
  async retry(notification: Notification, first: number, halt: AbortSignal): Promise<Result> {
    const stop = AbortSignal.any([this.#runner.stop, halt]);
    while (this.#running >= this.owner.concurrency && !stop.aborted) await this.#changed.wait(stop);
    if (stop.aborted || this.#isClosing) return { status: "interrupted", index: first };
    this.#running++;
    try {
      return await this.#runner.retry(notification, first, stop);
    } finally {
      this.#running--;
      this.#wake();
    }
  }

  busy(): BusyTrigger[] {
    return this.#runner.busy();
  }

  /** Makes what the triggers have done so far durable. */
  flush(): Promise<void> {
    return this.#runner.flush();
  }

  /** For when no more is coming. Runs what is due, and in memory waits for the rest too. */
  async drain(): Promise<void> {
    const halt = AbortSignal.any([this.options.stop, this.failed]);
    if (this.owner.kind === "trigger") await this.#loading?.catch(() => {});
    else await this.#list.timers.sync().catch(() => {});
    const isDone = (): boolean =>
      this.#isAtRest && (this.options.store !== undefined || this.#list.rows.size === 0);
    while (!halt.aborted && !isDone()) await this.#changed.wait(halt);
  }

  /** Resolves once the running deliveries have ended. What waits in memory is parked, if it may be. */
  async close(): Promise<void> {
    this.#isClosing = true;
    while (this.#running > 0) await this.#changed.wait();
    try {
      const left = !this.options.store && this.owner.onFailure === "park"
        ? [...this.#list.rows.values()]
        : [];
      for (const row of left) await this.#runner.parkRow(row, (await this.#rows.notificationOf(row))!);
    } finally {
      await this.#list.timers.close();
      await Promise.all([this.#rows.close(), this.#list.destinations.publisher.close()]);
      this.#runner.close();
    }
  }
}
