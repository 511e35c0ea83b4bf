import type { Runtime } from "../io/runtime.ts";
import type { Notification } from "../model/notification.ts";
import type { Action, TriggerSpec } from "../triggers/kind.ts";
import type { Clock } from "../util/clock.ts";
import { MINUTE, SECOND } from "../util/duration.ts";
import { type Route, triggerName } from "./owner.ts";
import { pacer } from "./pace.ts";
import { backoff, isRetried, type Outcome, retry, type RetryHooks, type RetryPolicy } from "./retry.ts";

interface Step {
  readonly spec: TriggerSpec;
  readonly action: Action;
  readonly attempt: Action["attempt"];
  readonly policy: RetryPolicy;
  /** How many notifications are at this step. */
  running: number;
  /** When it last finished one, or got one after having none. */
  movedAt: number;
  longestSuccess: number;
}

/** A trigger that notifications are at. */
export interface BusyTrigger {
  readonly name: string;
  /** For how many milliseconds it has finished nothing. */
  readonly quietFor: number;
  /** That is longer than its work should take. */
  readonly isStalled: boolean;
}

function stallLimit({ spec: { settings: { type, rate = 0 } }, longestSuccess }: Step): number {
  return Math.max(type === "command" ? 10 * MINUTE : 15 * SECOND, 2 * longestSuccess, 2 * rate);
}

const sharedPacers = new WeakMap<object, RetryPolicy["pace"]>();

function policyOf(
  { settings, retryDelay, pacedWith = {} }: TriggerSpec,
  action: Action,
  clock: Clock,
): RetryPolicy {
  const { retries, timeout, rate } = settings;
  return {
    attempts: retries + 1,
    timeout,
    pace: rate === undefined
      ? undefined
      : sharedPacers.getOrInsertComputed(pacedWith, () => pacer(rate, clock)),
    reserve: action.reserve?.bind(action),
    delay: (failure, retry) =>
      retryDelay?.(retry) ?? (isRetried(failure, settings) ? backoff(retry, clock) : undefined),
  };
}

/** Only the last trigger may leave work in a buffer: a later one must not run if that work fails. */
function attemptOf(action: Action, isLast: boolean): Action["attempt"] {
  if (isLast || !action.settle) return action.attempt.bind(action);
  return async (notification, timeout, report) => {
    await action.attempt(notification, timeout, report);
    await action.settle!();
  };
}

/** A route's triggers, open and at work. */
export class TriggerChain {
  #steps: Step[];

  constructor(
    private readonly route: Pick<Route, "name" | "named" | "triggers" | "stalledAfter">,
    private readonly runtime: Runtime,
  ) {
    this.#steps = route.triggers.map((spec, index) => {
      const action = spec.open(runtime, route.named ? route.name : undefined);
      // What is still in a buffer when it fails could not wait.
      const attempt = attemptOf(action, index === route.triggers.length - 1 && !spec.settings.retry_for);
      const policy = policyOf(spec, action, runtime.clock);
      return { spec, action, attempt, policy, running: 0, movedAt: 0, longestSuccess: 0 };
    });
  }

  /** Runs one trigger, with its retries. */
  async run(
    index: number,
    notification: Notification,
    stop: AbortSignal,
    hooks: RetryHooks = {},
  ): Promise<Outcome> {
    const { clock } = this.runtime;
    const step = this.#steps[index];
    const started = clock.elapsed();
    if (step.running++ === 0) step.movedAt = started;
    const outcome = await retry(
      (timeout) => step.attempt(notification, timeout, hooks.newReport?.()),
      step.policy,
      clock,
      stop,
      hooks,
    );
    step.running--;
    step.movedAt = clock.elapsed();
    if (outcome.status === "delivered") {
      step.longestSuccess = Math.max(step.longestSuccess, step.movedAt - started);
    }
    return outcome;
  }

  busy(): BusyTrigger[] {
    return this.#steps.flatMap((step, index) => {
      const quietFor = this.runtime.clock.elapsed() - step.movedAt;
      const isStalled = quietFor > (this.route.stalledAfter ?? stallLimit(step));
      return step.running > 0 ? { name: triggerName(step.spec, index), quietFor, isStalled } : [];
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
