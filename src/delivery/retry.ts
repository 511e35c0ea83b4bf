import { type Clock, sleep, withTimeout } from "../util/clock.ts";
import { formatDuration, SECOND } from "../util/duration.ts";
import { reasonOf } from "../util/errors.ts";
import { AttemptFailed } from "../model/failure.ts";

export interface RetryPolicy {
  readonly attempts: number;
  /** For each attempt, in milliseconds. */
  readonly timeout?: number;
  /** The wait before retry number `retry`, from 0. Undefined if this failure is final. */
  delay(failure: AttemptFailed, retry: number): number | undefined;
  /** Waits for the turn of the next attempt. */
  pace?(stop: AbortSignal): Promise<void>;
  onRetry?(failure: AttemptFailed, delay: number): void;
}

export type Outcome =
  | { readonly status: "delivered" }
  | { readonly status: "failed"; readonly failure: AttemptFailed; readonly attempts: number }
  /** Asked to stop before the outcome was settled. */
  | { readonly status: "interrupted" };

type Attempt = (timeout?: AbortSignal) => Promise<void> | void;

const DELIVERED: Outcome = { status: "delivered" };

/** Full jitter below a ceiling that starts at 250 ms and doubles up to 30 s. */
export function backoff(retry: number, clock: Clock): number {
  return clock.random() * Math.min(250 * 2 ** retry, 30 * SECOND);
}

function timedOut(ms: number): AttemptFailed {
  return new AttemptFailed(`trigger timed out after ${formatDuration(ms)}`, {
    transport: "timeout",
    hint: "Raise timeout if the work really takes longer.",
  });
}

/** The one retry loop. `stop` is honoured before and between attempts, and never during one. */
export async function retry(
  attempt: Attempt,
  policy: RetryPolicy,
  clock: Clock,
  stop: AbortSignal,
): Promise<Outcome> {
  const { timeout } = policy;
  for (let attempts = 1;; attempts++) {
    if (policy.pace) await policy.pace(stop);
    if (stop.aborted) return { status: "interrupted" };
    try {
      await (timeout === undefined
        ? attempt()
        : withTimeout(attempt, timeout, clock, () => timedOut(timeout)));
      return DELIVERED;
    } catch (error) {
      const failure = error instanceof AttemptFailed ? error : new AttemptFailed(`io: ${reasonOf(error)}`);
      const delay = attempts < policy.attempts ? policy.delay(failure, attempts - 1) : undefined;
      if (delay === undefined) return { status: "failed", failure, attempts };
      const wait = Math.max(delay, failure.retryAfterMs ?? 0);
      policy.onRetry?.(failure, wait);
      await sleep(clock, wait, stop);
    }
  }
}
