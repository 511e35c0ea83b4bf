import { type Clock, sleep, withTimeout } from "../util/clock.ts";
import { formatDuration, MINUTE, SECOND } from "../util/duration.ts";
import { reasonOf } from "../util/errors.ts";
import { AttemptFailed } from "../model/failure.ts";
import type { AttemptReport } from "../io/tail.ts";
import type { TriggerSpec } from "../triggers/kind.ts";

export interface RetryPolicy {
  readonly attempts: number;
  /** For each attempt, in milliseconds. */
  readonly timeout?: number;
  /** The wait before retry number `retry`, from 0. Undefined if this failure is final. */
  delay(failure: AttemptFailed, retry: number): number | undefined;
  /** Waits for the turn of the next attempt. */
  pace?(stop: AbortSignal): Promise<void>;
  /** Waits for what an attempt needs, and resolves with the way to give it back. */
  reserve?(): Promise<() => void>;
}

/** What differs from one delivery to the next. */
export interface RetryHooks {
  /** False holds the next attempt back, and ends the loop. */
  mayAttempt?(): boolean;
  /** Asked before each attempt. True ends the loop as a stop does. */
  isObsolete?(): Promise<boolean>;
  mayRetry?(failure: AttemptFailed): boolean;
  /** Gives the next attempt something to fill in. */
  newReport?(): AttemptReport;
  onAttempt?(ms: number, failure?: AttemptFailed): void;
  onRetry?(failure: AttemptFailed, wait: number): void;
}

export type Outcome =
  | { readonly status: "delivered" }
  | { readonly status: "failed"; readonly failure: AttemptFailed; readonly attempts: number }
  | { readonly status: "held"; readonly attempts: number }
  /** Asked to stop before the outcome was settled. */
  | { readonly status: "interrupted" };

type Attempt = (timeout?: AbortSignal) => Promise<void> | void;

const DELIVERED: Outcome = { status: "delivered" };

// It holds its lane meanwhile. A delivery with `retry_for` waits aside, for as long as it is asked to.
const LONGEST_RETRY_AFTER = 5 * MINUTE;
const EX_TEMPFAIL = 75;

/** Whether `retries` apply to it. */
export function isRetried(
  { deterministic, status = 0 }: AttemptFailed,
  { fail_fast = true, retry_on = [] }: TriggerSpec["settings"],
): boolean {
  return !fail_fast || !deterministic || retry_on.includes(status);
}

/** Whether `retry_for` applies to it. */
export function mayPass(failure: AttemptFailed, settings: TriggerSpec["settings"]): boolean {
  const { status = 0, exitCode } = failure;
  // A redirect that is not followed is retried, as in Aviso, but no wait mends it.
  const isRedirect = status >= 300 && status < 400;
  return isRetried(isRedirect ? { ...failure, deterministic: true } : failure, settings) ||
    status === 408 || status === 429 || exitCode === EX_TEMPFAIL;
}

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
  hooks: RetryHooks,
): Promise<Outcome> {
  const { timeout } = policy;
  for (let attempts = 1;; attempts++) {
    if (policy.pace && hooks.mayAttempt?.() !== false) await policy.pace(stop);
    const release = policy.reserve && await policy.reserve();
    const began = clock.elapsed();
    let failure: AttemptFailed;
    try {
      if (stop.aborted || (hooks.isObsolete && await hooks.isObsolete())) return { status: "interrupted" };
      if (hooks.mayAttempt?.() === false) return { status: "held", attempts: attempts - 1 };
      await (timeout === undefined
        ? attempt()
        : withTimeout(attempt, timeout, clock, () => timedOut(timeout)));
      hooks.onAttempt?.(clock.elapsed() - began);
      return DELIVERED;
    } catch (error) {
      failure = error instanceof AttemptFailed ? error : new AttemptFailed(`io: ${reasonOf(error)}`);
    } finally {
      release?.();
    }
    hooks.onAttempt?.(clock.elapsed() - began, failure);
    const mayRetry = attempts < policy.attempts && hooks.mayRetry?.(failure) !== false;
    const delay = mayRetry ? policy.delay(failure, attempts - 1) : undefined;
    if (delay === undefined) return { status: "failed", failure, attempts };
    const wait = Math.max(delay, Math.min(failure.retryAfterMs ?? 0, LONGEST_RETRY_AFTER));
    hooks.onRetry?.(failure, wait);
    await sleep(clock, wait, stop);
  }
}
