// Takes one delivery through its triggers, until it is done, has failed or has to wait.
import type { AttemptReport } from "../io/tail.ts";
import { AttemptFailed } from "../model/failure.ts";
import type { Notification } from "../model/notification.ts";
import type { HistoryWriter } from "../store/history_writer.ts";
import type { Clock } from "../util/clock.ts";
import { MINUTE } from "../util/duration.ts";
import type { TriggerChain } from "./chain.ts";
import type { Trial } from "./destinations.ts";
import { type DeliveryObserver, failureText, type Subject } from "./events.ts";
import { triggerName } from "./owner.ts";
import { mayPass, type Outcome, type RetryHooks } from "./retry.ts";
import type { WaitList } from "./wait_list.ts";
import { waitAfter, type Waiting } from "./waiting.ts";

export interface Delivery extends Subject {
  /** The trigger that it starts at. */
  readonly first: number;
  /** See `Waiting.order`. */
  readonly order: number;
  /** Present if it has waited. */
  readonly row?: Waiting;
  readonly trial?: Trial;
}

export type Wait = Pick<Waiting, "reason" | "attempts" | "waits" | "since" | "until" | "heldBy" | "due">;

export type Result =
  | { readonly status: "done" }
  | { readonly status: "interrupted"; readonly index: number; readonly isObsolete?: boolean }
  | { readonly status: "waiting"; readonly index: number; readonly wait: Wait }
  | {
    readonly status: "failed";
    readonly index: number;
    readonly failure: AttemptFailed;
    readonly attempts: number;
  };

/** For a notification that may lose its point before it is delivered, the way to ask whether it has. */
export type Obsolescence = (
  notification: Notification,
  index: number,
) => (() => Promise<boolean>) | undefined;

export interface StepContext {
  readonly clock: Clock;
  readonly waiting: WaitList;
  readonly emit: DeliveryObserver;
  readonly history?: HistoryWriter;
  readonly obsolescence?: Obsolescence;
  /** Honoured between attempts. */
  readonly stop: AbortSignal;
}

type StepOutcome = Exclude<Outcome, { status: "held" }> | { readonly status: "waiting"; readonly wait: Wait };

const DONE: Result = { status: "done" };
const LONGEST_WAIT = 15 * MINUTE;

export async function runSteps(
  delivery: Delivery,
  chain: TriggerChain,
  context: StepContext,
): Promise<Result> {
  const { route: { kind, triggers }, notification, first, isRetry } = delivery;
  const { clock, emit, stop } = context;
  const end = kind === "on_probe" ? first + 1 : triggers.length;
  for (let index = first; index < end; index++) {
    const { required, retry_for } = triggers[index].settings;
    const began = clock.elapsed();
    let report: AttemptReport | undefined;
    const hooks: RetryHooks = {
      newReport: context.history?.isOn ? () => report = {} : undefined,
      onAttempt: (ms, failure) => emit({ type: "attempt", index, ms, failure, report }, delivery),
      onRetry: (failure, wait) => emit({ type: "retrying", index, failure, wait }, delivery),
    };
    let isObsolete = false;
    const ask = isRetry ? undefined : context.obsolescence?.(notification, index);
    if (ask) hooks.isObsolete = async () => isObsolete = await ask();
    // Somebody is waiting for the answer, and voodu's pauses are long.
    if (isRetry && kind === "on_probe") hooks.mayRetry = () => false;
    const outcome = await (retry_for && !isRetry
      ? runOrWait(delivery, index, chain, hooks, context)
      : chain.run(index, notification, stop, hooks) as Promise<StepOutcome>);
    if (isObsolete) {
      return { status: "interrupted", index, isObsolete };
    }
    const ms = clock.elapsed() - began;
    if (outcome.status === "delivered") {
      emit({ type: "delivered", index, ms }, delivery);
      continue;
    }
    if (outcome.status !== "failed") {
      return { ...outcome, index };
    }
    emit({ type: "failed", index, ms, failure: outcome.failure, attempts: outcome.attempts }, delivery);
    if (required) {
      return { ...outcome, index };
    }
  }
  return DONE;
}

/** Runs a trigger that has `retry_for`. */
async function runOrWait(
  delivery: Delivery,
  index: number,
  chain: TriggerChain,
  hooks: RetryHooks,
  { clock, waiting, stop }: StepContext,
): Promise<StepOutcome> {
  const { route, notification, first } = delivery;
  const { destinations, destinations: { outages } } = waiting;
  const spec = route.triggers[index];
  const destination = route.destinationOf(index);
  const row = index === first && delivery.row?.until !== undefined ? delivery.row : undefined;
  const trial = row?.heldBy === destination ? delivery.trial : undefined;
  const began = clock.elapsed();
  let lastFailure: AttemptFailed | undefined;
  const outcome = await chain.run(index, notification, stop, {
    ...hooks,
    mayAttempt: () => trial !== undefined || !outages.has(destination),
    // `Retry-After` holds the whole destination, which a pause in one lane would not.
    mayRetry: (failure) => {
      lastFailure = failure;
      return !row?.attempts && !outages.has(destination) &&
        (failure.retryAfterMs === undefined || !mayPass(failure, spec.settings));
    },
  });
  if (outcome.status === "interrupted") return outcome;
  const attempts = (row?.attempts ?? 0) + (outcome.status === "delivered" ? 0 : outcome.attempts);
  if (
    outcome.status === "delivered" ||
    (outcome.status === "failed" && !mayPass(outcome.failure, spec.settings))
  ) {
    destinations.answered(destination, trial !== undefined);
    return outcome.status === "failed" ? { ...outcome, attempts } : outcome;
  }

  const failure = outcome.status === "failed"
    ? outcome.failure
    : lastFailure ?? new AttemptFailed(outages.get(destination)?.reason ?? "its destination was down");
  if (outcome.status === "failed") {
    const newcomer = row?.attempts ? undefined : waiting.idOf(delivery);
    const names = { destination, listener: route.name, trigger: triggerName(spec, index) };
    const earlier = destinations.failed({
      ...names,
      reason: failure.message,
      failure,
      newcomer,
      trial,
      began,
    });
    waiting.hold(earlier, destination);
  }
  const now = clock.now();
  const since = row?.since ?? now;
  const until = since + spec.settings.retry_for!;
  if (now >= until) return { status: "failed", failure, attempts };
  const waits = row?.waits ?? 0;
  const common = { reason: failureText(delivery, index, failure), attempts, since, until };
  if (outcome.status === "held" || outages.has(destination)) {
    return { status: "waiting", wait: { ...common, waits, heldBy: destination, due: until } };
  }
  const pause = Math.max(waitAfter(waits, LONGEST_WAIT, clock.random()), failure.retryAfterMs ?? 0);
  return { status: "waiting", wait: { ...common, waits: waits + 1, due: Math.min(until, now + pause) } };
}
