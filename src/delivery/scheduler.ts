import type { Runtime } from "../io/runtime.ts";
import type { Notification, Sequence } from "../model/notification.ts";
import type { HistoryWriter } from "../store/history_writer.ts";
import { memoryStore, type WaitStore } from "../store/memory.ts";
import { persistently } from "../store/persist.ts";
import { SECOND } from "../util/duration.ts";
import { Wakeup } from "../util/wakeup.ts";
import type { BusyTrigger } from "./chain.ts";
import { ChainSet } from "./chains.ts";
import { type DeliveryObserver, logRecordOf } from "./events.ts";
import { errorOf, failureOf } from "./failure.ts";
import { NO_ON_INCOMPLETE } from "./incomplete.ts";
import { type ListRef, refTo, relocate } from "./list_ref.ts";
import type { Announce } from "./outage_teller.ts";
import type { Owner, Route } from "./owner.ts";
import type { Failure } from "./parked.ts";
import { recordDelivery } from "./recording.ts";
import {
  type Delivery,
  type Obsolescence,
  type Result,
  runSteps,
  type StepContext,
  type Wait,
} from "./steps.ts";
import { type Turn, WaitList } from "./wait_list.ts";
import { routingOf, WaitRows } from "./wait_rows.ts";
import type { Waiting } from "./waiting.ts";

export interface SchedulerOptions {
  /** Lets the running attempts finish, and starts no more. */
  readonly stop: AbortSignal;
  /** Without one, deliveries wait in this process. */
  readonly store?: WaitStore;
  /** Leaves what is not due to the next run. */
  readonly once?: boolean;
  /** Stores a final failure, and resolves with its id. */
  park?(notification: Notification, failure: Failure): Promise<string>;
  readonly announce?: Announce;
  readonly observe?: DeliveryObserver;
  readonly history?: HistoryWriter;
  /** An obsolete delivery is dropped before its next attempt. */
  readonly obsolescence?: Obsolescence;
  /** For each notification that a stop or a failure cut off, its next trigger. A later scheduler reads it. */
  readonly resumePoints?: Map<Sequence, ListRef>;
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

/** Runs all of one owner's deliveries: new ones, those that have waited, and parked ones that are retried. */
export class Scheduler {
  #failed = new AbortController();
  /** Aborts with the error when a delivery that has waited fails for good, and is not parked. */
  readonly failed = this.#failed.signal;
  #chains = new ChainSet();
  #list: WaitList;
  #rows: WaitRows;
  #context!: StepContext;
  #replaced!: AbortController;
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
    this.#configure();
    this.#loading = persistently(() => this.#list.timers.sync(), runtime, options.stop).then(() => {
      this.#loading = undefined;
      this.#hurryChanged();
    });
    this.#loading.catch(() => {});
    if (options.store) this.#rekey();
  }

  #configure(): void {
    const { owner, runtime, options: { stop, observe, history, obsolescence } } = this;
    // A trigger that cannot open says so now.
    if (owner.kind === "trigger") this.#chains.get(owner.routeOf(), runtime);
    this.#replaced = new AbortController();
    this.#context = {
      clock: runtime.clock,
      waiting: this.#list,
      history,
      obsolescence,
      stop: AbortSignal.any([stop, this.#replaced.signal]),
      emit(event, subject): void {
        const record = logRecordOf(event, subject);
        if (record) runtime.log(...record);
        if (history) recordDelivery(history, event, subject);
        observe?.(event, subject);
      },
    };
  }

  /** What is under way goes on under the new config at its next attempt. */
  reconfigure(owner: Owner, runtime: Runtime): void {
    [this.owner, this.runtime] = [owner, runtime];
    this.#replaced.abort();
    this.#chains.retireAll();
    this.#configure();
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
      JSON.stringify(row.ref.list) !== JSON.stringify(this.owner.routeOf(routingOf(row)).shapes())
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
      outcome = await this.#run(delivery, halt);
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

  async #steps(delivery: Delivery, context: StepContext): Promise<Result> {
    const open = this.#chains.get(delivery.route, this.runtime);
    open.users++;
    const result = await runSteps(delivery, open.chain, context);
    open.users--;
    return result;
  }

  /** Takes a delivery as far as it goes just now. */
  async #run(delivery: Delivery, halt: AbortSignal): Promise<boolean | { stored: Promise<unknown> }> {
    const { route, notification, first, order, row } = delivery;
    const { clock, emit } = this.#context;
    const owner = this.owner;
    const isBehind = !row && this.#list.rows.size > 0 &&
      this.#list.isBehindAnother(route.orderKey?.(notification, first), order);
    if (isBehind) return this.#wait(delivery, first, untried("it is behind an earlier one", clock.now()));
    const result = await this.#steps(delivery, this.#context);
    if (result.status === "waiting") return this.#wait(delivery, result.index, result.wait);
    if (result.status === "done") emit({ type: "done" }, delivery);
    else if (result.status === "failed" && this.#parks(route)) {
      await this.#park(delivery, result.index, failureOf(delivery, result));
    } else if (result.status === "failed" || !result.isObsolete) {
      const { index } = result;
      const ref = refTo(route.shapes(), index);
      // A reload has come meanwhile, and its config gets a try.
      if (owner !== this.owner && !row && !halt.aborted && !this.options.stop.aborted) {
        const next = this.owner.routeOf(notification);
        return this.#run({ ...delivery, route: next, first: relocate(ref, next.shapes()) ?? 0 }, halt);
      }
      const error = result.status === "failed" && (owner === this.owner || !row) && errorOf(delivery, result);
      // Its row is all that is left of it, so the next start gives it a new period.
      if (row && (result.status === "failed" || index !== first)) {
        await this.#wait(delivery, index, untried(error ? error.message : row.reason, clock.now()));
      } else if (!row && index > 0) this.options.resumePoints?.set(notification.sequence, ref);
      if (error) throw error;
      return false;
    }
    if (row) {
      await this.flush();
      this.#rows.remove(row);
    }
    return true;
  }

  #parks({ triggers }: Route): boolean {
    return this.owner.onFailure === "park" ||
      (triggers[0] === NO_ON_INCOMPLETE && this.options.park !== undefined);
  }

  async #wait(delivery: Delivery, index: number, wait: Wait): Promise<{ stored: Promise<unknown> }> {
    // The row says that the earlier triggers have run.
    if (index > delivery.first) await this.flush();
    // A run from cron has to end, and its alert stays in the outbox.
    const giveUp = this.options.once && this.owner.kind === "on_probe" ? AbortSignal.abort() : undefined;
    const saved = await this.#rows.save(this.owner, delivery, index, wait, giveUp);
    this.#context.emit({ type: "waiting", index, reason: wait.reason }, delivery);
    return saved;
  }

  async #park(delivery: Delivery, index: number, failure: Failure): Promise<void> {
    const id = await this.options.park!(delivery.notification, failure);
    this.#context.emit(
      { type: "parked", index, id, trigger: failure.trigger, reason: failure.reason },
      delivery,
    );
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
      const delivery = await this.#deliveryOf(row);
      if (delivery) await this.#run({ ...delivery, trial }, this.options.stop);
    } catch (error) {
      if (row.kind === "trigger") this.#failed.abort(error);
      else {this.#list.amend(
          row.id,
          () => ({ heldBy: undefined, due: this.runtime.clock.now() + UNPARKED_DELAY }),
        );}
    }
    this.#list.finish(turn);
    this.#running--;
    this.#wake();
  }

  /** Undefined if there is nothing to run, and the row is gone. */
  async #deliveryOf(row: Waiting): Promise<Delivery | undefined> {
    const notification = await this.#rows.notificationOf(row);
    // A reload may have taken it from us.
    if (!this.#list.rows.has(row.id)) return undefined;
    if (notification) {
      const route = this.owner.routeOf(notification);
      const first = relocate(row.ref, route.shapes());
      // Repeating a listener's earlier triggers is safe. Guessing an alert's receiver is not.
      if (first !== undefined || row.kind === "trigger") {
        return { route, notification, first: first ?? 0, order: row.order, row };
      }
      await this.#parkRow(row, notification);
    }
    this.#rows.remove(row);
  }

  async #parkRow(row: Waiting, notification: Notification): Promise<void> {
    const { kind, listener, trigger, ref, reason, attempts } = row;
    const subject = {
      route: this.owner.routeOf(notification),
      notification,
      first: ref.index,
      order: row.order,
    };
    await this.#park(subject, ref.index, { kind, listener, trigger, ref, reason, attempts });
  }

  /** Gives a parked delivery one more go, in a lane and at the pace of the others. It does not wait. */
  async retry(notification: Notification, first: number, halt: AbortSignal): Promise<Result> {
    const route = this.owner.routeOf(notification);
    const context = { ...this.#context, stop: AbortSignal.any([this.#context.stop, halt]) };
    while (this.#running >= this.owner.concurrency && !context.stop.aborted) {
      await this.#changed.wait(context.stop);
    }
    if (context.stop.aborted || this.#isClosing) return { status: "interrupted", index: first };
    const delivery = { route, notification, first, order: 0, isRetry: true };
    this.#running++;
    try {
      const result = await this.#steps(delivery, context);
      await this.flush();
      if (result.status === "done") context.emit({ type: "done" }, delivery);
      return result;
    } finally {
      this.#running--;
      this.#wake();
    }
  }

  busy(): BusyTrigger[] {
    return this.#chains.busy();
  }

  /** Makes what the triggers have done so far durable. */
  flush(): Promise<void> {
    return this.#chains.flush();
  }

  /** For when no more is coming. Runs what is due, and in memory waits for the rest too. */
  async drain(): Promise<void> {
    const halt = AbortSignal.any([this.options.stop, this.failed]);
    if (this.owner.kind === "trigger") await this.#loading?.catch(() => {});
    else await this.#list.timers.sync().catch(() => {});
    const isDone = (): boolean => this.#isAtRest && (this.options.store ? true : this.#list.rows.size === 0);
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
      for (const row of left) await this.#parkRow(row, (await this.#rows.notificationOf(row))!);
    } finally {
      await this.#list.timers.close();
      await Promise.all([this.#rows.close(), this.#list.destinations.teller.close()]);
      this.#chains.close();
    }
  }
}

function untried(reason: string, now: number): Wait {
  return { reason, attempts: 0, waits: 0, since: now, due: 0 };
}
