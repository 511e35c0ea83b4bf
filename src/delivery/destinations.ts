import type { Runtime } from "../io/runtime.ts";
import type { AttemptFailed } from "../model/failure.ts";
import { ONE_TRY } from "../store/mirror.ts";
import type { TimerSet } from "../store/timers.ts";
import { MINUTE } from "../util/duration.ts";
import { type Announce, OutagePublisher } from "./outage_publisher.ts";
import { type Outage, outageKey, waitAfter, type WaitEntry } from "./waiting.ts";

const DOWN_STATUSES = [408, 429, 502, 503, 504];
/** This many different notifications that fail, with no success between them, make an outage. */
const LONGEST_RUN = 5;

/**
 * One attempt at a destination that is down. The first is made with the oldest delivery. Where that delivery
 * may itself be at fault, a second follows with another.
 */
export type Trial = "first" | "second";

/** An attempt whose failure may pass. */
export interface FailedAttempt extends Pick<Outage, "destination" | "listener" | "trigger" | "reason"> {
  readonly failure: AttemptFailed;
  /** The delivery's id, if it has not failed at this trigger before. */
  readonly newcomer: string | undefined;
  /** A second trial follows the first at once, and does not lengthen the wait. */
  readonly trial: Trial | undefined;
  /** By the clock's `elapsed`. */
  readonly began: number;
}

function saysDown({ transport, status = 0 }: AttemptFailed): boolean {
  return transport === "connection" || transport === "certificate" || transport === "timeout" ||
    DOWN_STATUSES.includes(status);
}

/** A receiver that asks for a pause gets no second trial. */
function isSuspicion(failure: AttemptFailed): boolean {
  return !saysDown(failure) && failure.retryAfterMs === undefined;
}

/** Which of an owner's destinations are down, and when each gets its next trial. */
export class Destinations {
  /** By destination. */
  readonly outages = new Map<string, Outage>();
  #runs = new Map<string, Set<string>>();
  #backAt = new Map<string, number>();
  readonly publisher: OutagePublisher;

  constructor(
    private readonly timers: TimerSet<WaitEntry>,
    private readonly runtime: Pick<Runtime, "clock" | "log">,
    announce: Announce | undefined,
  ) {
    this.publisher = new OutagePublisher(
      announce,
      (destination, change) => this.#update(destination, change),
      runtime,
    );
  }

  /** Follows what is stored. */
  set(destination: string, outage: Outage | undefined): void {
    if (outage) this.publisher.note(outage);
    if (outage && !outage.isOver) this.outages.set(destination, outage);
    else if (this.outages.delete(destination)) this.#backAt.set(destination, this.runtime.clock.elapsed());
  }

  /** It took a notification, or refused one for good. Only a trial ends an outage: others began before it. */
  answered(destination: string, isTrial: boolean): void {
    this.#runs.delete(destination);
    const outage = isTrial && this.outages.get(destination);
    if (!outage) return;
    const { listener, trigger } = outage;
    this.runtime.log("info", "bellhop.destination.up", `${trigger} of ${listener} is back`, {
      listener,
      trigger,
    });
    this.#update(destination, (old) => old && { ...old, isOver: true });
  }

  /** Returns the ids of the earlier deliveries that turn out to have met an outage. */
  failed(attempt: FailedAttempt): Iterable<string> {
    const { destination, failure, newcomer, began } = attempt;
    if (this.outages.has(destination)) {
      this.#prolong(attempt);
      return [];
    }
    // It tells of an outage that is over.
    if (began < (this.#backAt.get(destination) ?? -Infinity)) return [];
    const run = this.#runs.getOrInsert(destination, new Set());
    if (newcomer !== undefined && failure.transport !== "local") run.add(newcomer);
    if (!saysDown(failure) && run.size < LONGEST_RUN) return [];
    this.#runs.delete(destination);
    this.#open(attempt);
    return run;
  }

  #nextTrial(trials: number, { retryAfterMs = 0 }: AttemptFailed): number {
    const { clock } = this.runtime;
    return clock.now() + Math.max(waitAfter(trials, MINUTE, clock.random()), retryAfterMs);
  }

  #open({ destination, listener, trigger, reason, failure }: FailedAttempt): void {
    const { clock, log } = this.runtime;
    const outage: Outage = {
      type: "outage",
      id: crypto.randomUUID(),
      destination,
      listener,
      trigger,
      reason,
      since: clock.now(),
      trials: 0,
      isSuspected: isSuspicion(failure),
      due: this.#nextTrial(0, failure),
    };
    log("warn", "bellhop.destination.down", `${trigger} of ${listener} is down: ${reason}`, {
      listener,
      trigger,
    });
    this.#update(destination, (old) => old && !old.isOver ? old : outage);
  }

  #prolong({ destination, failure, reason, trial }: FailedAttempt): void {
    const known = this.outages.get(destination)!;
    if (!trial && failure.retryAfterMs === undefined) return;
    const trials = known.trials + (trial === "first" ? 1 : 0);
    const due = Math.max(known.due, this.#nextTrial(trial === "first" ? trials : 0, failure));
    const next = { trials, due, reason, isSuspected: isSuspicion(failure) };
    this.#update(destination, (old) => old && { ...old, ...next });
  }

  /** Makes every trial due, as when the triggers have changed. */
  hurry(): void {
    for (const destination of this.outages.keys()) {
      this.#update(destination, (old) => old && { ...old, due: 0 });
    }
  }

  #update(destination: string, change: (old?: Outage) => Outage | undefined): Promise<Outage | undefined> {
    // A record that is never stored costs only a repeated event.
    return this.timers.update(outageKey(destination), (old) => change(old as Outage), ONE_TRY)
      .catch(() => undefined) as Promise<Outage | undefined>;
  }
}
