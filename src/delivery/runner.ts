import type { Runtime } from "../io/runtime.ts";
import type { Notification, Sequence } from "../model/notification.ts";
import type { HistoryWriter } from "../store/history_writer.ts";
import { ONE_TRY } from "../store/mirror.ts";
import type { BusyTrigger } from "./chain.ts";
import { ChainSet } from "./chain_set.ts";
import { type DeliveryObserver, logRecordOf } from "./events.ts";
import { errorOf, failureOf } from "./failure.ts";
import { type ListRef, refTo, relocate } from "./list_ref.ts";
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
import type { WaitList } from "./wait_list.ts";
import type { WaitRows } from "./wait_rows.ts";
import type { Waiting } from "./waiting.ts";

export interface RunnerOptions {
  /** Lets the running attempts finish, and starts no more. */
  readonly stop: AbortSignal;
  /** Leaves what is not due to the next run. */
  readonly once?: boolean;
  /** Stores a final failure, and resolves with its id. */
  park?(notification: Notification, failure: Failure): Promise<string>;
  readonly observe?: DeliveryObserver;
  readonly history?: HistoryWriter;
  /** An obsolete delivery is dropped before its next attempt. */
  readonly obsolescence?: Obsolescence;
  /** For each notification that a stop or a failure cut off, its next trigger. A later scheduler reads it. */
  readonly resumePoints?: Map<Sequence, ListRef>;
}

function untried(reason: string, now: number): Wait {
  return { reason, attempts: 0, waits: 0, since: now, due: 0 };
}

/** Takes each delivery as far as it goes just now, and stores what became of it. The scheduler says when. */
export class DeliveryRunner {
  #chains = new ChainSet();
  #context!: StepContext;
  #replaced!: AbortController;

  constructor(
    private owner: Owner,
    private runtime: Runtime,
    private readonly list: WaitList,
    private readonly rows: WaitRows,
    private readonly options: RunnerOptions,
  ) {
    this.#configure();
  }

  #configure(): void {
    const { owner, runtime, options: { stop, observe, history, obsolescence } } = this;
    // A trigger that cannot open says so now.
    if (owner.kind === "trigger") this.#chains.get(owner.routeOf(), runtime);
    this.#replaced = new AbortController();
    this.#context = {
      clock: runtime.clock,
      waiting: this.list,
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
  }

  /** Aborts at a stop, and when the config that is in force now is replaced. */
  get stop(): AbortSignal {
    return this.#context.stop;
  }

  async #steps(delivery: Delivery, context: StepContext): Promise<Result> {
    const open = this.#chains.get(delivery.route, this.runtime);
    open.users++;
    const result = await runSteps(delivery, open.chain, context);
    open.users--;
    return result;
  }

  /** True once it is delivered or parked, false if it has to come again, and `stored` if it waits. */
  async run(delivery: Delivery, halt: AbortSignal): Promise<boolean | { stored: Promise<unknown> }> {
    const { route, notification, first, order, row } = delivery;
    const { clock, emit } = this.#context;
    const owner = this.owner;
    const isBehind = !row && this.list.rows.size > 0 &&
      this.list.isBehindAnother(route.orderKey?.(notification, first), order);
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
        return this.run({ ...delivery, route: next, first: relocate(ref, next.shapes()) ?? 0 }, halt);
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
      this.rows.remove(row);
    }
    return true;
  }

  #parks({ alwaysParks = false }: Route): boolean {
    return this.owner.onFailure === "park" ||
      (alwaysParks && this.options.park !== undefined);
  }

  async #wait(delivery: Delivery, index: number, wait: Wait): Promise<{ stored: Promise<unknown> }> {
    // The row says that the earlier triggers have run.
    if (index > delivery.first) await this.flush();
    // A run from cron has to end, and its alert stays in the outbox.
    const giveUp = this.options.once && this.owner.kind === "on_probe" ? ONE_TRY : undefined;
    const saved = await this.rows.save(this.owner, delivery, index, wait, giveUp);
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

  /** Undefined if there is nothing to run, and the row is gone. */
  async deliveryOf(row: Waiting): Promise<Delivery | undefined> {
    const notification = await this.rows.notificationOf(row);
    // A reload may have taken it from us.
    if (!this.list.rows.has(row.id)) return undefined;
    if (notification) {
      const route = this.owner.routeOf(notification);
      const first = relocate(row.ref, route.shapes());
      // Repeating a listener's earlier triggers is safe. Guessing an alert's receiver is not.
      if (first !== undefined || row.kind === "trigger") {
        return { route, notification, first: first ?? 0, order: row.order, row };
      }
      await this.parkRow(row, notification);
    }
    this.rows.remove(row);
  }

  async parkRow(row: Waiting, notification: Notification): Promise<void> {
    const { kind, listener, trigger, ref, reason, attempts } = row;
    const subject = {
      route: this.owner.routeOf(notification),
      notification,
      first: ref.index,
      order: row.order,
    };
    await this.#park(subject, ref.index, { kind, listener, trigger, ref, reason, attempts });
  }

  /** Runs a parked delivery again. A failure is only returned: it neither waits nor parks. */
  async retry(notification: Notification, first: number, stop: AbortSignal): Promise<Result> {
    const context = { ...this.#context, stop };
    const delivery = {
      route: this.owner.routeOf(notification),
      notification,
      first,
      order: 0,
      isRetry: true,
    };
    const result = await this.#steps(delivery, context);
    await this.flush();
    if (result.status === "done") context.emit({ type: "done" }, delivery);
    return result;
  }

  busy(): BusyTrigger[] {
    return this.#chains.busy();
  }

  flush(): Promise<void> {
    return this.#chains.flush();
  }

  close(): void {
    this.#chains.close();
  }
}
