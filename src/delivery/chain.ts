import { formatDuration, MINUTE, SECOND } from "../util/duration.ts";
import { BellhopError } from "../util/errors.ts";
import type { AttemptFailed } from "../model/failure.ts";
import type { Notification, Sequence } from "../model/notification.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Action, TriggerSpec } from "../triggers/kind.ts";
import { pacer } from "./pace.ts";
import { backoff, retry, type RetryPolicy } from "./retry.ts";

interface FailureDetails {
  index: number;
  sequence: Sequence;
  attempts: number;
  status?: number;
  hint?: string;
  cause?: unknown;
}

/** A required trigger failed and has no attempts left. Neither the message nor the hint holds a secret. */
export class TriggerFailed extends BellhopError {
  override name = "TriggerFailed";
  /** The trigger's place in its list, from 0. */
  readonly index: number;
  /** The sequence of the notification that it failed for. */
  readonly sequence: Sequence;
  /** How many attempts were made. */
  readonly attempts: number;
  /** The HTTP status of the last reply, if there was one. */
  readonly status: number | undefined;

  constructor(message: string, details: FailureDetails) {
    super(message, details.hint);
    this.index = details.index;
    this.sequence = details.sequence;
    this.attempts = details.attempts;
    this.status = details.status;
    if (details.cause !== undefined) this.cause = details.cause;
  }
}

type ChainOutcome =
  | { readonly status: "done" }
  | { readonly status: "failed"; readonly error: TriggerFailed }
  /** Stopped before the trigger at `index` was settled. */
  | { readonly status: "interrupted"; readonly index: number };

/** Told of each trigger's final outcome, and how long all its attempts took. */
export type DeliveryObserver = (trigger: string, outcome: "delivered" | "failed", ms: number) => void;

interface ChainOwner {
  readonly name: string;
  /** False where the name is only the event's. */
  readonly named: boolean;
  readonly triggers: readonly TriggerSpec[];
  readonly stalledAfter?: number;
}

interface Step {
  readonly spec: TriggerSpec;
  readonly name: string;
  readonly action: Action;
  readonly attempt: Action["attempt"];
  readonly policy: RetryPolicy;
  /** How many notifications are at this step. */
  running: number;
  /** When it last finished one, or got one after having none. */
  movedAt: number;
  longestSuccess: number;
}

/** A trigger that notifications are at. Times are in milliseconds. */
export interface BusyTrigger {
  readonly name: string;
  readonly running: number;
  /** How long it has finished nothing. */
  readonly quietFor: number;
  /** That is longer than its work should take. */
  readonly isStalled: boolean;
}

function stallLimit({ spec: { settings: { type, rate = 0 } }, longestSuccess }: Step): number {
  return Math.max(type === "command" ? 10 * MINUTE : 15 * SECOND, 2 * longestSuccess, 2 * rate);
}

const DONE: ChainOutcome = { status: "done" };

/** How logs, metrics and parked deliveries name a trigger: its id, or such as `webhook[1]`. */
export function triggerName({ settings }: TriggerSpec, index: number): string {
  return settings.id ?? `${settings.type}[${index}]`;
}

function kindOf({ label, settings }: TriggerSpec): string {
  return label ?? settings.type;
}

function failureText(spec: TriggerSpec, failure: AttemptFailed): string {
  const { id } = spec.settings;
  return `trigger ${kindOf(spec)}${id ? ` "${id}"` : ""} failed: ${failure.message}`;
}

function policyOf(spec: TriggerSpec, { clock, log }: Runtime, names: Record<string, string>): RetryPolicy {
  const { retries, timeout, rate, fail_fast = true, retry_on = [] } = spec.settings;
  return {
    attempts: retries + 1,
    timeout,
    pace: rate === undefined ? undefined : pacer(rate, clock),
    delay({ deterministic, status = 0 }, retry) {
      return fail_fast && deterministic && !retry_on.includes(status) ? undefined : backoff(retry, clock);
    },
    onRetry(failure, delay) {
      const message = `${failureText(spec, failure)}; retrying in ${formatDuration(delay)}`;
      log("info", "client.trigger.retrying", message, names);
    },
  };
}

/** Only the last trigger may leave work in a buffer: a later one must not run if that work fails. */
function attemptOf(action: Action, isLast: boolean): Action["attempt"] {
  if (isLast || !action.settle) return action.attempt.bind(action);
  return async (notification, timeout) => {
    await action.attempt(notification, timeout);
    await action.settle!();
  };
}

/** One listener's triggers, run in declaration order under the dispatch contract. */
export class TriggerChain {
  #listener: string;
  #stalledAfter: number | undefined;
  #runtime: Runtime;
  #observe: DeliveryObserver | undefined;
  #steps: Step[];

  constructor(owner: ChainOwner, runtime: Runtime, observe?: DeliveryObserver) {
    this.#listener = owner.name;
    this.#stalledAfter = owner.stalledAfter;
    this.#runtime = runtime;
    this.#observe = observe;
    this.#steps = owner.triggers.map((spec, index) => {
      const name = triggerName(spec, index);
      const action = spec.open(runtime, owner.named ? owner.name : undefined);
      const attempt = attemptOf(action, index === owner.triggers.length - 1);
      const policy = policyOf(spec, runtime, { listener: owner.name, trigger: name });
      return { spec, name, action, attempt, policy, running: 0, movedAt: 0, longestSuccess: 0 };
    });
  }

  /** Runs the triggers from index `first` on. */
  async run(notification: Notification, stop: AbortSignal, first = 0): Promise<ChainOutcome> {
    const { clock, log } = this.#runtime;
    for (let index = first; index < this.#steps.length; index++) {
      const step = this.#steps[index];
      const { spec, name, attempt, policy } = step;
      const started = this.#observe ? clock.elapsed() : 0;
      if (step.running++ === 0) step.movedAt = started;
      const outcome = await retry((timeout) => attempt(notification, timeout), policy, clock, stop);
      step.running--;
      if (outcome.status === "interrupted") return { status: "interrupted", index };
      if (this.#observe) {
        const ms = (step.movedAt = clock.elapsed()) - started;
        if (outcome.status === "delivered") step.longestSuccess = Math.max(step.longestSuccess, ms);
        this.#observe(name, outcome.status, ms);
      }
      if (outcome.status === "delivered") continue;

      const { failure, attempts } = outcome;
      const { sequence } = notification;
      const message = failureText(spec, failure);
      if (spec.settings.required) {
        const { status, hint, cause } = failure;
        return {
          status: "failed",
          error: new TriggerFailed(message, { index, sequence, attempts, status, hint, cause }),
        };
      }
      log("warn", "client.trigger.failed", `optional ${message}`, {
        listener: this.#listener,
        trigger: name,
        sequence: String(sequence),
        attempts,
        // Aviso's names, which log queries match on.
        listener_name: this.#listener,
        event_type: notification.event_type,
        kind: kindOf(spec),
        retries: spec.settings.retries,
        error: failure.message,
      });
    }
    return DONE;
  }

  /** Only a chain with an observer keeps time. */
  busy(): BusyTrigger[] {
    return this.#steps.filter(({ running }) => running > 0).map((step) => {
      const quietFor = this.#runtime.clock.elapsed() - step.movedAt;
      const isStalled = quietFor > (this.#stalledAfter ?? stallLimit(step));
      return { name: step.name, running: step.running, quietFor, isStalled };
    });
  }

  /** Makes what the triggers have done so far durable. */
  async flush(): Promise<void> {
    for (const { spec, action } of this.#steps) {
      await action.flush?.().catch((error) => {
        if (spec.settings.required) throw error;
      });
    }
  }

  [Symbol.dispose](): void {
    for (const { action } of this.#steps) action.close?.();
  }
}
