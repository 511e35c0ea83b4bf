import * as v from "valibot";
import { SECOND } from "../util/duration.ts";
import {
  converted,
  duration,
  type Field,
  type Fields,
  filledText,
  headerName,
  holdingSecrets,
  listOf,
  mapOf,
  mapping,
  observed,
  oneOf,
  optional,
  positiveDuration,
  refuse,
  text,
  withDefault,
} from "../model/fields.ts";
import { isSecretHeader, registerSecret } from "../model/secrets.ts";
import { encodeHeader, parseHttpUrl } from "../io/http.ts";
import { count } from "./quantities.ts";

export const PROBE_NAMES = ["liveness", "readiness", "startup"] as const;

export const port = count(1, 65535);

/** Fills in what differs between the pods of a service. */
export function forPod(text: string, pod: { name: string; ordinal: number; host?: string }): string {
  const values: Record<string, string | undefined> = {
    pod: pod.name,
    ordinal: String(pod.ordinal),
    host: pod.host,
  };
  return text.replace(/\{\{(pod|ordinal|host)\}\}/g, (whole, token) => values[token] ?? whole);
}

function passing<Input>(field: Field<Input>, attempt: (input: Input) => unknown, rule: string): Field<Input> {
  return converted(field, (input) => {
    try {
      attempt(input);
      return input;
    } catch {
      return refuse(rule);
    }
  });
}

const SOME_POD = { name: "pod", ordinal: 0, host: "host" };

const URL_RULE = "must be an http or https URL";

export const httpUrl = passing(filledText, (url) => parseHttpUrl(url), URL_RULE);
const podUrl = passing(filledText, (url) => parseHttpUrl(forPod(url, SOME_POD)), URL_RULE);
export const headerValues = withDefault(
  observed(
    mapOf(passing(text, (value) => encodeHeader(["", value]), "must not hold a line break"), headerName),
    (headers) => {
      for (const [name, value] of Object.entries(headers)) if (isSecretHeader(name)) registerSecret(value);
    },
  ),
  {},
);

const httpGetEntries = {
  url: optional(holdingSecrets(podUrl)),
  path: optional(v.pipe(filledText, v.regex(/^(\/|\s*$)/, "must start with '/'"))),
  port: optional(port),
  scheme: optional(
    v.pipe(text, v.toLowerCase(), oneOf(["http", "https"]) as v.GenericSchema<string, string>),
  ),
  http_headers: headerValues,
  body_contains: optional(filledText),
};

const httpGet = mapping(httpGetEntries, {
  check(fields, report) {
    if (fields.url === undefined && fields.path === undefined) report(["path"], "is required");
    for (const key of fields.url === undefined ? [] : ["path", "port", "scheme"]) {
      if (fields[key] !== undefined) report([key], "cannot be used together with url");
    }
  },
});

const selectors = {
  http_get: optional(httpGet),
  tcp_socket: optional(mapping({ port: optional(port) })),
  exec: optional(mapping({
    command: converted(listOf(holdingSecrets(text)), (argv) => argv[0] ? argv : refuse("must be non-empty")),
  })),
  heartbeat: optional(mapping({ every: positiveDuration, grace: withDefault(duration, "0s") })),
};

const timing = {
  initial_delay: optional(duration),
  period: optional(duration),
  timeout: optional(duration),
  failure_threshold: optional(count(0, 1_000_000)),
  success_threshold: optional(count(0, 1_000_000)),
};

/** Durations are in milliseconds. Exactly one selector is set. */
export interface Probe extends Fields<typeof selectors> {
  readonly name: typeof PROBE_NAMES[number];
  readonly initialDelay: number;
  readonly period: number;
  readonly timeout: number;
  readonly failureThreshold: number;
  readonly successThreshold: number;
}

const SELECTOR_NAMES = Object.keys(selectors);
const SHORTEST_PERIOD = 10;

const probeFields = mapping({ ...selectors, ...timing }, {
  check(fields, report) {
    const given = SELECTOR_NAMES.filter((key) => fields[key] !== undefined);
    if (given.length === 0) report([], `needs exactly one of ${SELECTOR_NAMES.join(" / ")}`);
    if (given.length > 1) report([], `only one of ${SELECTOR_NAMES.join(" / ")} may be declared`);
    const period = typeof fields.period === "number" ? fields.period : 0;
    if (period > 0 && period < SHORTEST_PERIOD) report(["period"], "must be at least 10ms");
    for (const key of fields.heartbeat ? Object.keys(timing) : []) {
      if (fields[key] !== undefined) {
        report([key], "does not apply to a heartbeat, which has every and grace");
      }
    }
  },
});

/** As in voodu, 0 means the default. */
export function probeFrom(name: Probe["name"], fields: Fields<typeof selectors & typeof timing>): Probe {
  const { http_get, tcp_socket, exec, heartbeat } = fields;
  return {
    name,
    http_get,
    tcp_socket,
    exec,
    heartbeat,
    initialDelay: fields.initial_delay ?? 0,
    period: fields.period || 10 * SECOND,
    timeout: fields.timeout || SECOND,
    failureThreshold: heartbeat ? 1 : fields.failure_threshold || 3,
    successThreshold: fields.success_threshold || 1,
  };
}

export const probesField: Field<Probe[]> = converted(
  mapping({
    liveness: optional(probeFields),
    readiness: optional(probeFields),
    startup: optional(probeFields),
  }),
  (written) => PROBE_NAMES.flatMap((name) => written[name] ? [probeFrom(name, written[name])] : []),
);
