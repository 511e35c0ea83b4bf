import type { Target } from "../config/on_probe.ts";
import { type Service, serviceKey } from "../config/services.ts";
import { withTimeout } from "../util/clock.ts";
import { formatDuration, SECOND } from "../util/duration.ts";
import { AttemptFailed } from "../model/failure.ts";
import { type Outcome, retry, type RetryPolicy } from "../delivery/retry.ts";
import { deliver } from "../io/deliver.ts";
import { type Header, headerValue } from "../io/http.ts";
import type { Runtime } from "../io/runtime.ts";
import { refTo, type Shape, shapeOf } from "../delivery/list_ref.ts";
import type { Failure } from "../delivery/parked.ts";
import { alertBody } from "./alert_body.ts";
import { KeyedSemaphore } from "../util/keyed_semaphore.ts";
import type { Transition } from "./transition.ts";

const DELAYS = [SECOND, 5 * SECOND];
const LATER_DELAY = 30 * SECOND;
const ATTEMPT_TIMEOUT = 10 * SECOND;

function timedOut(): AttemptFailed {
  return new AttemptFailed(`no complete reply within ${formatDuration(ATTEMPT_TIMEOUT)}`, {
    transport: "timeout",
  });
}

/** One target of one transition. */
export class Delivery {
  readonly target: Target;
  /** Its id, or such as `failure[1]`. */
  readonly name: string;
  /** Tells it from a target that a reload has moved into its place. */
  readonly mark: string;

  constructor(
    private readonly service: Service,
    readonly transition: Transition,
    private readonly index: number,
  ) {
    this.target = service.onProbe[transition.transition][index];
    this.name = this.target.id ?? `${transition.transition}[${index}]`;
    this.mark = this.target.id ??
      `${this.name} ${shapeOf("webhook", undefined, this.target.url).fingerprint}`;
  }

  async send(
    runtime: Runtime,
    stop: AbortSignal,
    { attempts = this.target.attempts, onAttempt = () => {}, gates = new KeyedSemaphore(1) } = {},
  ): Promise<Outcome> {
    const { url, method, followRedirects: followAll } = this.target;
    const headers: Header[] = this.target.headers.filter(([name]) => name.toLowerCase() !== "user-agent");
    if (headerValue(headers, "content-type") === undefined) {
      headers.push(["Content-Type", "application/json"]);
    }
    headers.push(["User-Agent", "voodu-deploy-webhook"]);
    const body = alertBody(this.transition, this.target.body);
    const request = { url, method, headers, body, followAll, statusDecides: true };
    const { clock, log } = runtime;
    const { origin } = new URL(url);
    const policy: RetryPolicy = {
      attempts,
      pace: () => gates.enter(origin),
      delay: (_, retry) => DELAYS[retry] ?? LATER_DELAY,
      onRetry: (failure, wait) =>
        log("info", "probe.alert.retrying", `${this.#reason(failure)}; retrying in ${formatDuration(wait)}`),
    };
    const attempt = (): Promise<void> =>
      withTimeout((timeout) => deliver(request, runtime, timeout), ATTEMPT_TIMEOUT, clock, timedOut)
        .finally(() => {
          gates.leave(origin);
          onAttempt();
        });
    const outcome = await retry(attempt, policy, clock, stop);
    // A stop is noticed between the gate and the attempt.
    if (outcome.status === "interrupted") gates.leave(origin);
    return outcome;
  }

  #reason({ message }: AttemptFailed): string {
    return `on_probe ${this.name} for ${this.transition.pod} failed: ${message}`;
  }

  failure({ failure, attempts }: Outcome & { status: "failed" }): Failure {
    const { service, transition, name } = this;
    return {
      kind: "on_probe",
      listener: serviceKey(service),
      trigger: name,
      ref: refTo(targetShapes(service, transition), this.index),
      reason: this.#reason(failure),
      // The other hints name keys that only triggers have.
      hint: failure.status === undefined || [301, 302, 401, 403].includes(failure.status)
        ? failure.hint
        : undefined,
      attempts,
    };
  }
}

export function targetShapes(service: Service, { transition }: Transition): Shape[] {
  return service.onProbe[transition].map((target) => shapeOf("webhook", target.id, JSON.stringify(target)));
}
