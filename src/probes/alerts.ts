import { type Service, serviceKey } from "../config/services.ts";
import { sleep } from "../util/clock.ts";
import { SECOND } from "../util/duration.ts";
import { reasonOf } from "../util/errors.ts";
import { KeyedMutex } from "../util/keyed_mutex.ts";
import type { DeliveryObserver } from "../delivery/events.ts";
import { outageAnnouncer } from "../delivery/own_events.ts";
import { type Owner, type Route, triggerName } from "../delivery/owner.ts";
import { parkDelivery } from "../delivery/parking.ts";
import { alertPlace, recordDropped } from "../delivery/recording.ts";
import { Scheduler, UNPARKED_DELAY } from "../delivery/scheduler.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Notification } from "../model/notification.ts";
import { JournalUnavailable } from "../store/store.ts";
import { AlertLeases } from "./alert_leases.ts";
import { alertOwner, marksOf, originLimits } from "./alert_routes.ts";
import { type Admission, Reminders } from "./reminders.ts";
import { dropRemovedAlerts } from "./removed_alerts.ts";
import type { Alert, ProbeStateStore } from "./state_store.ts";
import { type Transition, transitionEntry, transitionOf } from "./transition.ts";

interface SenderOptions {
  /** Lets the running attempts finish, and leaves the rest stored. */
  readonly stop: AbortSignal;
  /** Says that no more alerts are coming: the sender ends once it has seen through those that are due. */
  readonly finished?: AbortSignal;
  readonly observe?: DeliveryObserver;
}

/** What a reload replaces. */
interface Setup {
  readonly services: ReadonlyMap<string, Service>;
  readonly owner: Owner;
  readonly runtime: Runtime;
  readonly replaced: AbortController;
  /** Aborts at a stop too. */
  readonly ended: AbortSignal;
}

const POLL_INTERVAL = SECOND;

/**
 * Hands what is in the outbox to the scheduler.
 * One process at a time does that for a service, which keeps its alerts in order.
 */
export class AlertSender {
  readonly scheduler: Scheduler;
  /** How many deliveries failed for good. */
  undelivered = 0;
  #setup: Setup;
  #reminders: Reminders;
  /** A run from cron looks at them once, after its samples. */
  #hasReminded = false;
  #limits = originLimits();
  /** The alerts under way, by id. */
  #sending = new Map<string, { readonly setup: Setup; readonly done: Promise<void> }>();
  /** For each of them, the targets that have had no attempt. */
  #untried = new Map<string, Set<number>>();
  #awaitingTry = new Map<string, AbortController>();
  #leases: AlertLeases;
  #perReceiver = new KeyedMutex();
  #hasGivenUp = false;
  /** The setup under which the alerts of removed services were last dropped. */
  #tidied: Setup | undefined;

  constructor(
    private readonly stateStore: ProbeStateStore,
    services: ReadonlyMap<string, Service>,
    runtime: Runtime,
    private readonly options: SenderOptions,
  ) {
    const { journal } = stateStore;
    this.#leases = new AlertLeases(journal);
    this.#setup = this.#setUp(services, runtime);
    this.scheduler = new Scheduler(this.#setup.owner, runtime, {
      stop: options.stop,
      store: journal,
      once: options.finished !== undefined,
      history: journal.history,
      obsolescence: (notification, index) => this.#reminders.obsolescence(transitionOf(notification), index),
      announce: outageAnnouncer(journal),
      park: (notification, failure) =>
        parkDelivery(journal, runtime.clock, notification, failure).catch((error) => {
          runtime.log(
            "warn",
            "journal.unavailable",
            `${failure.reason}; it cannot be parked: ${reasonOf(error)}`,
          );
          throw error;
        }),
      observe: (event, subject) => {
        if (event.type === "failed") this.undelivered++;
        if (event.type === "attempt" || event.type === "waiting") {
          this.#noteTried(transitionOf(subject.notification).transition_id, event.index);
        }
        options.observe?.(event, subject);
      },
    });
    this.#reminders = new Reminders(
      stateStore,
      this.scheduler,
      runtime.clock,
      services,
      this.#setup.owner.id,
    );
  }

  #setUp(services: ReadonlyMap<string, Service>, runtime: Runtime): Setup {
    const replaced = new AbortController();
    const ended = AbortSignal.any([this.options.stop, replaced.signal]);
    return { services, runtime, replaced, ended, owner: alertOwner(services, this.#limits) };
  }

  /** Alerts under way go back to the outbox when their attempts end, and start again under this config. */
  reconfigure(services: ReadonlyMap<string, Service>, runtime: Runtime): void {
    this.#setup.replaced.abort();
    this.#setup = this.#setUp(services, runtime);
    this.scheduler.reconfigure(this.#setup.owner, runtime);
    this.#reminders.reconfigure(services, this.#setup.owner.id);
    this.scheduler.flush();
    this.stateStore.queued.notify();
  }

  async run(): Promise<void> {
    const { stateStore: { queued }, options: { stop, finished } } = this;
    const { clock } = this.#setup.runtime;
    for (const signal of [stop, finished]) signal?.addEventListener("abort", () => queued.notify());
    // While we hold a lease, other processes leave their alerts to us.
    // So the last look comes after the last send.
    const isDone = (): boolean => this.#hasReminded && this.#sending.size === 0;
    while (!stop.aborted && !this.#hasGivenUp) {
      const [wasDone, began, woken] = [isDone(), clock.elapsed(), new AbortController()];
      queued.wait(woken.signal).then(() => woken.abort());
      await this.#remind();
      await this.#startWaiting(this.#setup).catch((error) => this.#warn(error));
      if (wasDone && isDone()) break;
      if (isDone()) woken.abort();
      // A long outbox is not read again for each alert that joins it.
      await sleep(clock, Math.min(POLL_INTERVAL, 4 * (clock.elapsed() - began)), stop);
      await sleep(clock, POLL_INTERVAL, woken.signal);
      woken.abort();
    }
    await Promise.all(this.#sending.values().map(({ done }) => done));
    await this.#reminders.close();
    await this.scheduler.drain();
    await this.scheduler.close();
  }

  async #remind(): Promise<void> {
    const { finished } = this.options;
    if (finished && (!finished.aborted || this.#hasReminded)) return;
    const hasLooked = await this.#reminders.queueDue().catch((error) => this.#warn(error));
    if (finished) this.#hasReminded = hasLooked !== false;
  }

  /** Resolves once each target of this alert has had an attempt, or after `limit` milliseconds. */
  async firstAttempts(id: string, limit: number): Promise<void> {
    if (this.#untried.get(id)?.size === 0) return;
    const tried = new AbortController();
    this.#awaitingTry.set(id, tried);
    if (await this.stateStore.outbox.get(id)) await sleep(this.#setup.runtime.clock, limit, tried.signal);
    this.#awaitingTry.delete(id);
  }

  #noteTried(id: string, index: number): void {
    const untried = this.#untried.get(id);
    if (untried?.delete(index) && untried.size === 0) this.#awaitingTry.get(id)?.abort();
  }

  #warn(error: unknown): void {
    // The state store has told of an outage already.
    const level = error instanceof JournalUnavailable ? "debug" : "error";
    this.#setup.runtime.log(level, "probe.outbox.failed", reasonOf(error));
  }

  async #startWaiting(setup: Setup): Promise<void> {
    const { stateStore } = this;
    await stateStore.releaseHeld().catch((error) => this.#warn(error));
    const waiting = (await stateStore.outbox.list()).sort(([, a], [, b]) => a.order - b.order);
    const sentByOthers = new Set<Service>();
    for (const [id, listed] of waiting) {
      const service = setup.services.get(serviceKey(listed.transition));
      if (setup.ended.aborted) return;
      if (!service) continue;
      const sending = this.#sending.get(id);
      // An earlier config may yet leave it unsent, even when its lease is gone.
      if (sending && sending.setup !== setup) sentByOthers.add(service);
      if (sending || sentByOthers.has(service)) continue;
      const release = await this.#leases.take(serviceKey(service), setup);
      // It may have been sent since it was listed.
      const alert = release && await stateStore.outbox.get(id, listed);
      if (!release) sentByOthers.add(service);
      else if (!alert) await release();
      else {
        const admission = await this.#reminders.admit(alert, service);
        const done = this.#sendAndRelease(id, () => this.#send(id, alert, admission, setup), setup, release);
        this.#sending.set(id, { setup, done });
      }
    }
    if (this.#tidied !== setup) await dropRemovedAlerts(stateStore, setup.services, setup.runtime.log);
    this.#tidied = setup;
  }

  async #sendAndRelease(
    id: string,
    send: () => Promise<void>,
    setup: Setup,
    release: () => Promise<void>,
  ): Promise<void> {
    await send().catch((error) => this.#warn(error));
    await release().catch((error) => this.#warn(error));
    this.#awaitingTry.get(id)?.abort();
    this.#untried.delete(id);
    this.#sending.delete(id);
    const isLast = this.options.finished?.aborted && this.#sending.size === 0;
    if (isLast || setup !== this.#setup) this.stateStore.queued.notify();
  }

  async #send(
    id: string,
    { transition, settled, order, target }: Alert,
    { targets, stored }: Admission,
    setup: Setup,
  ): Promise<void> {
    const notification = { ...transitionEntry(transition), sequence: 0 };
    const route = setup.owner.routeOf(notification);
    const marks = marksOf(setup.services.get(route.name)!, transition.transition);
    const unsettled = new Set(targets.filter((index) => !settled.includes(marks[index])));
    this.#untried.set(id, new Set(unsettled));
    if (unsettled.size === 0) this.#awaitingTry.get(id)?.abort();
    if (transition.transition === "recovery") this.#notePassedOver(notification, route, targets);
    const record = async (change: (old: Alert) => Alert): Promise<void> => {
      if (stored) await stored;
      await this.stateStore.outbox.update(id, (old) => old && unsettled.size > 0 ? change(old) : undefined);
    };
    const settle = async (index: number): Promise<void> => {
      // Whoever sends the recovery must know that this URL may have heard of the failure.
      if (target !== undefined) await stored;
      if (!await this.#deliver(notification, index, order, setup)) return;
      unsettled.delete(index);
      // Its notes go with the write below: once it has left the outbox, only they say that it was sent.
      this.stateStore.journal.history.settle();
      await record((old) => ({ ...old, settled: [...old.settled, marks[index]] }));
    };
    // Its targets may all have `after`, or a reload may have left it none.
    if (unsettled.size === 0) await record((old) => old);
    // At one receiver a series' alerts take turns. The targets of one alert never wait for each other.
    await Promise.all(
      Map.groupBy(unsettled, (index) => route.orderKey!(notification, index)).entries().map((
        [key, indexes],
      ) => this.#perReceiver.take(key, () => Promise.all(indexes.map(settle)))),
    );
  }

  /** Without this, the history would say that a recovery reached the targets that it left out. */
  #notePassedOver(notification: Notification, { name, triggers }: Route, sent: readonly number[]): void {
    const about = { listener: name, event: notification.event_type, place: alertPlace(notification) };
    const left = triggers.flatMap((spec, index) =>
      sent.includes(index) ? [] : { ...about, trigger: triggerName(spec, index) }
    );
    if (left.length > 0) {
      recordDropped(this.stateStore.journal.history, left).catch((error) => this.#warn(error));
    }
  }

  /** False if it has to stay in the outbox. */
  async #deliver(notification: Notification, first: number, order: number, setup: Setup): Promise<boolean> {
    while (!this.#hasGivenUp && !setup.ended.aborted) {
      try {
        return await this.scheduler.deliver(notification, setup.ended, { first, order });
      } catch (error) {
        this.#warn(error);
      }
      // The daemon keeps trying. A run from cron has to end.
      if (this.options.finished) this.#hasGivenUp = true;
      else await sleep(setup.runtime.clock, UNPARKED_DELAY, setup.ended);
    }
    return false;
  }
}

export function hasTargets(services: ReadonlyMap<string, Service>, transition: Transition): boolean {
  return Boolean(services.get(serviceKey(transition))?.onProbe[transition.transition].length);
}
