import { type Service, serviceKey } from "../config/services.ts";
import { sleep } from "../util/clock.ts";
import { SECOND } from "../util/duration.ts";
import { reasonOf } from "../util/errors.ts";
import { KeyedMutex } from "../util/keyed_mutex.ts";
import type { DeliveryObserver } from "../delivery/chain.ts";
import { descriptorBudget } from "../io/descriptors.ts";
import type { Runtime } from "../io/runtime.ts";
import { JournalUnavailable, type Lease } from "../store/store.ts";
import { Trouble } from "../delivery/parking.ts";
import { Delivery } from "./delivery.ts";
import { KeyedSemaphore } from "../util/keyed_semaphore.ts";
import type { Alert, ProbeStateStore } from "./state_store.ts";
import { seriesKey, type Transition, transitionEntry } from "./transition.ts";

/** Hears of each target's final outcome. */
export type AlertObserver = (service: string) => DeliveryObserver;

interface SenderOptions {
  /** Lets the running attempts finish, and leaves the rest stored. */
  readonly stop: AbortSignal;
  /** Says that no more alerts are coming: the sender ends once it has seen through those it has. */
  readonly finished?: AbortSignal;
  readonly observer?: AlertObserver;
  /** Shared with the sender that this one replaces. */
  readonly gates: KeyedSemaphore;
}

// Thousands of requests at once would stall the probes, whose timeouts would then raise more alerts.
const REQUESTS_PER_ORIGIN = 256;
const POLL_INTERVAL = SECOND;
const UNPARKED_DELAY = 30 * SECOND;
const NO_LEASE: Lease = { lost: new AbortController().signal, release: () => Promise.resolve() };

export function alertGates(): KeyedSemaphore {
  return new KeyedSemaphore(REQUESTS_PER_ORIGIN, descriptorBudget("alerts"));
}

/** Sends what is in the outbox. One process at a time sends a service's alerts, which keeps them in order. */
export class AlertSender {
  /** How many deliveries ran out of attempts. */
  undelivered = 0;
  /** The alerts under way, by id. */
  #sending = new Map<string, Promise<void>>();
  /** Those of them whose targets have all had an attempt. */
  #tried = new Set<string>();
  #awaitingTry = new Map<string, AbortController>();
  #claims = new Map<string, { claim: Lease; users: number }>();
  #perUrl = new KeyedMutex();
  #hasGivenUp = false;

  constructor(
    private readonly stateStore: ProbeStateStore,
    private readonly services: ReadonlyMap<string, Service>,
    private readonly runtime: Runtime,
    private readonly options: SenderOptions,
  ) {}

  async run(): Promise<void> {
    const { runtime: { clock }, stateStore: { queued }, options: { stop, finished } } = this;
    for (const signal of [stop, finished]) signal?.addEventListener("abort", () => queued.notify());
    // While we hold a claim, other processes leave their alerts to us.
    // So the last look comes after the last send.
    const isDone = (): boolean => Boolean(finished?.aborted) && this.#sending.size === 0;
    while (!stop.aborted && !this.#hasGivenUp) {
      const [wasDone, began, woken] = [isDone(), clock.elapsed(), new AbortController()];
      queued.wait(woken.signal).then(() => woken.abort());
      await this.#startWaiting().catch((error) => this.#warn(error));
      if (wasDone && isDone()) break;
      // A long outbox is not read again for each alert that joins it.
      await sleep(clock, Math.min(POLL_INTERVAL, 4 * (clock.elapsed() - began)), stop);
      await sleep(clock, POLL_INTERVAL, woken.signal);
      woken.abort();
    }
    await Promise.all(this.#sending.values());
  }

  /** Resolves once each target of this alert has had an attempt, or after `limit` milliseconds. */
  async firstAttempts(id: string, limit: number): Promise<void> {
    if (this.#tried.has(id)) return;
    const tried = new AbortController();
    this.#awaitingTry.set(id, tried);
    if (await this.stateStore.outbox.get(id)) await sleep(this.runtime.clock, limit, tried.signal);
    this.#awaitingTry.delete(id);
  }

  #noteTried(id: string): void {
    this.#tried.add(id);
    this.#awaitingTry.get(id)?.abort();
  }

  #warn(error: unknown): void {
    // The state store has told of an outage already.
    const level = error instanceof JournalUnavailable ? "debug" : "error";
    this.runtime.log(level, "probe.outbox.failed", reasonOf(error));
  }

  async #startWaiting(): Promise<void> {
    await this.stateStore.releaseHeld().catch((error) => this.#warn(error));
    const waiting = (await this.stateStore.outbox.list()).sort(([, a], [, b]) => a.order - b.order);
    const sentByOthers = new Set<Service>();
    for (const [id, { transition }] of waiting) {
      const service = this.services.get(serviceKey(transition));
      if (this.options.stop.aborted) return;
      if (!service || this.#sending.has(id) || sentByOthers.has(service)) continue;
      const release = await this.#claim(serviceKey(service));
      // It may have been sent since it was listed.
      const alert = release && await this.stateStore.outbox.get(id);
      if (!release) sentByOthers.add(service);
      else if (!alert) await release();
      else this.#sending.set(id, this.#seeThrough(service, alert, release));
    }
  }

  async #seeThrough(service: Service, alert: Alert, release: () => Promise<void>): Promise<void> {
    const id = alert.transition.transition_id;
    await this.#send(service, alert).catch((error) => this.#warn(error));
    await release().catch((error) => this.#warn(error));
    this.#noteTried(id);
    this.#tried.delete(id);
    this.#sending.delete(id);
    if (this.options.finished?.aborted && this.#sending.size === 0) this.stateStore.queued.notify();
  }

  /** Resolves with the way to give the claim up, or with undefined if another process has it. */
  async #claim(service: string): Promise<(() => Promise<void>) | undefined> {
    let held = this.#claims.get(service);
    if (!held) {
      // Better twice than never.
      const claim = await this.stateStore.journal.leases.take(`alerts ${service}`).catch(() => NO_LEASE);
      if (!claim) return undefined;
      // A claim on a journal of our own is an open file. Past the budget, we only make sure that it is free.
      const isKept = this.stateStore.journal.isShared || this.#claims.size < descriptorBudget("alerts");
      if (!isKept) await claim.release();
      this.#claims.set(service, held = { claim: isKept ? claim : NO_LEASE, users: 0 });
    }
    held.users++;
    return async () => {
      if (--held.users > 0) return;
      this.#claims.delete(service);
      await held.claim.release();
    };
  }

  async #send(service: Service, { transition, settled }: Alert): Promise<void> {
    const id = transition.transition_id;
    const open = service.onProbe[transition.transition]
      .map((_, index) => new Delivery(service, transition, index))
      .filter(({ mark }) => !settled.includes(mark));
    const [untried, unsettled] = [new Set(open), new Set(open)];
    const record = (change: (old: Alert) => Alert): Promise<unknown> =>
      this.stateStore.outbox.update(id, (old) => old && unsettled.size > 0 ? change(old) : undefined);
    const settle = async (delivery: Delivery): Promise<void> => {
      const onAttempt = (): void => {
        if (untried.delete(delivery) && untried.size === 0) this.#noteTried(id);
      };
      if (!await this.#deliverOrPark(service, delivery, onAttempt)) return;
      unsettled.delete(delivery);
      await record((old) => ({ ...old, settled: [...old.settled, delivery.mark] }));
    };
    // A reload may have left it no targets.
    if (open.length === 0) await record((old) => old);
    // At one URL a series' alerts take turns. The targets of one alert never wait for each other.
    await Promise.all(
      Map.groupBy(open, ({ target }) => target.url).entries().map(([url, deliveries]) =>
        this.#perUrl.take(`${seriesKey(transition)} ${url}`, () => Promise.all(deliveries.map(settle)))
      ),
    );
  }

  /** False if it is neither, and has to stay in the outbox. */
  async #deliverOrPark(service: Service, delivery: Delivery, onAttempt: () => void): Promise<boolean> {
    const { runtime, runtime: { clock, log }, options: { stop, finished, observer, gates } } = this;
    const trouble = new Trouble(this.stateStore.journal, runtime);
    const notification = { ...transitionEntry(delivery.transition), sequence: 0 };
    while (!this.#hasGivenUp) {
      const began = clock.elapsed();
      const outcome = await delivery.send(runtime, stop, { onAttempt, gates });
      if (outcome.status === "interrupted") return false;
      observer?.(serviceKey(service))(delivery.name, outcome.status, clock.elapsed() - began);
      if (outcome.status === "delivered") return true;
      this.undelivered++;
      const failure = delivery.failure(outcome);
      try {
        await trouble.park(notification, failure);
        return true;
      } catch (error) {
        log("warn", "journal.unavailable", `${failure.reason}; it cannot be parked: ${reasonOf(error)}`);
      }
      // The daemon keeps trying. A run from cron has to end.
      if (finished) this.#hasGivenUp = true;
      else await sleep(clock, UNPARKED_DELAY, stop);
    }
    return false;
  }
}

export function hasTargets(services: ReadonlyMap<string, Service>, transition: Transition): boolean {
  return Boolean(services.get(serviceKey(transition))?.onProbe[transition.transition].length);
}
