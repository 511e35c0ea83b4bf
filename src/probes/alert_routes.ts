// Compiles `on_probe` targets to triggers, with voodu's policy.
import { type Slot, type Target, targetName } from "../config/on_probe.ts";
import { type Service, serviceKey } from "../config/services.ts";
import { type Shape, shapeOf } from "../delivery/list_ref.ts";
import type { Owner, Route } from "../delivery/owner.ts";
import { deliver } from "../io/deliver.ts";
import { descriptorBudget } from "../io/descriptors.ts";
import { encodeBody, loadEncoder } from "../io/encode_body.ts";
import { type Header, headerValue } from "../io/http.ts";
import type { Runtime } from "../io/runtime.ts";
import type { AttemptReport } from "../io/tail.ts";
import { AttemptFailed } from "../model/failure.ts";
import type { TriggerSpec } from "../triggers/kind.ts";
import { withTimeout } from "../util/clock.ts";
import { formatDuration, SECOND } from "../util/duration.ts";
import { sha256 } from "../util/hash.ts";
import { KeyedSemaphore } from "../util/keyed_semaphore.ts";
import { alertBody } from "./alert_body.ts";
import { seriesKey, type Transition, transitionOf } from "./transition.ts";

const DELAYS = [SECOND, 5 * SECOND];
const LATER_DELAY = 30 * SECOND;
const ATTEMPT_TIMEOUT = 10 * SECOND;
// Thousands of requests at once would stall the probes, whose timeouts would then raise more alerts.
const REQUESTS_PER_ORIGIN = 256;
// The hints for other statuses name keys that only triggers have.
const HINTED_STATUSES = [undefined, 301, 302, 401, 403];

export function originLimits(): KeyedSemaphore {
  return new KeyedSemaphore(REQUESTS_PER_ORIGIN, descriptorBudget("alerts"));
}

function timedOut(): AttemptFailed {
  return new AttemptFailed(`no complete reply within ${formatDuration(ATTEMPT_TIMEOUT)}`, {
    transport: "timeout",
  });
}

async function send(
  target: Target,
  transition: Transition,
  runtime: Runtime,
  report?: AttemptReport,
): Promise<void> {
  const { url, method, followRedirects: followAll } = target;
  const headers: Header[] = target.headers.filter(([name]) => name.toLowerCase() !== "user-agent");
  if (headerValue(headers, "content-type") === undefined) headers.push(["Content-Type", "application/json"]);
  headers.push(["User-Agent", "voodu-deploy-webhook"]);
  const type = headerValue(headers, "content-type");
  await loadEncoder(type);
  const request = {
    url,
    method,
    headers,
    body: encodeBody(alertBody(transition, target.body), type),
    followAll,
    statusDecides: true,
  };
  try {
    await withTimeout(
      (timeout) => deliver(request, runtime, timeout, report),
      ATTEMPT_TIMEOUT,
      runtime.clock,
      timedOut,
    );
  } catch (error) {
    if (!(error instanceof AttemptFailed) || HINTED_STATUSES.includes(error.status)) throw error;
    throw new AttemptFailed(error.message, { ...error, hint: undefined });
  }
}

/** By URL. The limit is the receiver's, so the slowest rate holds for all that is sent there. */
type Paces = ReadonlyMap<string, { readonly rate: number }>;

function pacesOf(targets: Iterable<Target>): Paces {
  const paces = new Map<string, { rate: number }>();
  for (const { url, rate } of targets) {
    if (rate && rate > (paces.get(url)?.rate ?? 0)) paces.set(url, { rate });
  }
  return paces;
}

function triggerOf(target: Target, name: string, limits: KeyedSemaphore, paces: Paces): TriggerSpec {
  const { origin } = new URL(target.url);
  const pace = paces.get(target.url);
  return {
    name,
    settings: {
      type: "webhook",
      retries: target.attempts - 1,
      required: true,
      retry_for: target.retryFor,
      ...pace,
    },
    pacedWith: pace,
    retryDelay: (retry) => DELAYS[retry] ?? LATER_DELAY,
    describe: () => [],
    open: (runtime) => ({
      reserve: () => limits.enter(origin).then(() => () => limits.leave(origin)),
      attempt: (notification, _timeout, report) => send(target, transitionOf(notification), runtime, report),
    }),
  };
}

function targetsOf({ onProbe }: Service): Target[] {
  return [...onProbe.failure, ...onProbe.recovery];
}

/** A URL is a secret. */
export function digest(url: string): string {
  return sha256(url).slice(0, 16);
}

/** Equal for a failure's target and a recovery's if the same people hear both. */
export function receiverOf({ onProbe }: Service, { url }: Target): string {
  const isInBoth = Object.values(onProbe).every((targets) => targets.some((each) => each.url === url));
  return digest(isInBoth ? url : new URL(url).origin);
}

export function targetShapes(targets: readonly Target[]): Shape[] {
  return targets.map((target) => shapeOf("webhook", target.id, JSON.stringify(target)));
}

/** A mark tells a target from one that a reload has moved into its place. */
export function marksOf({ onProbe }: Service, slot: Slot): string[] {
  return onProbe[slot].map((target, index) =>
    target.id ?? `${targetName(target, slot, index)} ${shapeOf("webhook", undefined, target.url).fingerprint}`
  );
}

function routeOf(service: Service, slot: Slot, limits: KeyedSemaphore, paces: Paces): Route {
  const targets = service.onProbe[slot];
  const mayWait = targetsOf(service).some(({ retryFor }) => retryFor);
  return {
    kind: "on_probe",
    name: serviceKey(service),
    named: true,
    triggers: targets.map((target, index) =>
      triggerOf(target, targetName(target, slot, index), limits, paces)
    ),
    shapes: () => targetShapes(targets),
    destinationOf: (index) => digest(targets[index].url),
    orderKey: (notification, index) =>
      `${seriesKey(transitionOf(notification))} ${
        mayWait ? receiverOf(service, targets[index]) : digest(targets[index].url)
      }`,
  };
}

/** Owns the alerts of these services. `limits` outlives a reload. */
export function alertOwner(services: ReadonlyMap<string, Service>, limits = originLimits()): Owner {
  const routes = new Map<string, Route>();
  const targets = services.values().flatMap(targetsOf).toArray();
  const paces = pacesOf(targets);
  const urls = new Set(targets.filter(({ retryFor }) => retryFor).map(({ url }) => url));
  const destinations = new Set(urls.values().map(digest));
  return {
    id: `alerts ${digest([...services.keys()].sort().join(" "))}`,
    kind: "on_probe",
    concurrency: Infinity,
    onFailure: "park",
    mayWait: destinations.size > 0,
    routeOf(notification): Route {
      const transition = transitionOf(notification!);
      const [key, slot] = [serviceKey(transition), transition.transition];
      return routes.getOrInsertComputed(
        `${key} ${slot}`,
        () => routeOf(services.get(key)!, slot, limits, paces),
      );
    },
    owns: (entry) =>
      entry.type === "outage"
        ? destinations.has(entry.destination)
        : entry.kind === "on_probe" && services.has(entry.listener),
  };
}
