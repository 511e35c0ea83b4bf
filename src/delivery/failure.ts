// A final failure, as it is thrown and as it is parked.
import { formatDuration } from "../util/duration.ts";
import { failureText, type Subject } from "./events.ts";
import { refTo } from "./list_ref.ts";
import { triggerName } from "./owner.ts";
import type { Failure } from "./parked.ts";
import { mayPass } from "./retry.ts";
import type { Result } from "./steps.ts";
import { TriggerFailed } from "./trigger_failed.ts";

type Failed = Result & { status: "failed" };

export function errorOf(subject: Subject, { index, failure, attempts }: Failed): TriggerFailed {
  const { status, hint, cause } = failure;
  const { sequence } = subject.notification;
  return new TriggerFailed(failureText(subject, index, failure), {
    index,
    sequence,
    attempts,
    status,
    hint,
    cause,
  });
}

export function failureOf(subject: Subject, { index, failure, attempts }: Failed): Failure {
  const { kind, name, triggers, shapes } = subject.route;
  const { settings, settings: { retry_for } } = triggers[index];
  const advice = retry_for
    ? `It outlasted retry_for: ${formatDuration(retry_for)}.`
    : "Set retry_for, such as 24h, and bellhop waits such a failure out.";
  return {
    kind,
    listener: name,
    trigger: triggerName(triggers[index], index),
    ref: refTo(shapes(), index),
    reason: failureText(subject, index, failure),
    hint: mayPass(failure, settings) ? [failure.hint, advice].filter(Boolean).join(" ") : failure.hint,
    attempts,
  };
}
