import { canonical, isConstraint, SCHEMAS } from "./schema.ts";
import type { Identifier, Start } from "./store.ts";

export type Endpoint = "notification" | "watch" | "replay" | "schema";

export interface Body {
  event_type: string;
  identifier: Identifier;
  payload?: unknown;
  from_id?: string;
  from_date?: string;
  to_id?: string;
  to_date?: string;
}

/** An error reply in the server's shape, but for its request id. */
export class Refusal extends Error {
  readonly body: object;

  constructor(readonly status: number, code: string, message: string, extra: object = { details: message }) {
    super(message);
    const error = code.toLowerCase().replace(
      /(^|_)(.)/g,
      (_, gap, first) => (gap && " ") + first.toUpperCase(),
    );
    this.body = { code, error, message, ...extra };
  }
}

/** Microseconds since the epoch. NaN for a form that the server refuses. */
function parseDate(text: string): number {
  if (/^\d+$/.test(text)) return Number(text) * (text.length <= 11 ? 1e6 : 1e3);
  const [, day, time, fraction = "", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)?$/.exec(text) ?? [];
  return Date.parse(`${day}T${time}${zone}`) * 1000 + Number(fraction.padEnd(6, "0").slice(0, 6));
}

export function boundOf(body: Body, side: "from" | "to"): Start | undefined {
  const [id, date] = [body[`${side}_id`], body[`${side}_date`]];
  if (id !== undefined) return { sequence: /^\d+$/.test(id) ? Number(id) : NaN };
  return date === undefined ? undefined : { storedAt: parseDate(date) };
}

function identifierProblem(
  { event_type, identifier }: Body,
  endpoint: Endpoint,
  isNewer: boolean,
): string | undefined {
  const fields = SCHEMAS[event_type].identifier;
  const isPublishing = endpoint === "notification";
  for (const [name, { required }] of Object.entries(fields)) {
    if (!(name in identifier) && (required || isPublishing)) {
      return `Required field '${name}' missing for ${endpoint} operation`;
    }
  }
  for (const [name, value] of Object.entries(identifier)) {
    const isKnown = name in fields || (name === "point" && "polygon" in fields && !isPublishing);
    if (!isKnown && (isPublishing || isNewer)) {
      return `Unknown field '${name}' provided for ${endpoint} operation`;
    }
    // Only 0.13 has been compared with the real one, so the older stand-in takes any plain value.
    const field = isNewer || isPublishing || typeof value === "object" ? fields[name] : undefined;
    if (field && canonical(field, value) === undefined && (isPublishing || !isConstraint(field, value))) {
      return `Field '${name}' has an invalid value`;
    }
  }
  if ("polygon" in identifier && "point" in identifier) return "Cannot filter by both polygon and point";
}

function boundsProblem(body: Body, endpoint: Endpoint): string | undefined {
  for (const side of ["from", "to"] as const) {
    if (`${side}_id` in body && `${side}_date` in body) {
      return `Cannot specify both ${side}_id and ${side}_date`;
    }
    if (Object.values(boundOf(body, side) ?? {}).some(Number.isNaN)) {
      return `Invalid ${side}_id or ${side}_date`;
    }
  }
  const [from, to] = [boundOf(body, "from"), boundOf(body, "to")];
  if (endpoint === "replay" && !from) return "Replay needs from_id or from_date";
  if (endpoint !== "replay" && to) return "An end point is for replay only";
  if (to && (to.sequence! < from!.sequence! || to.storedAt! < from!.storedAt!)) {
    return "The end is before the start";
  }
}

/** Throws the Refusal that the real server would answer with. */
export function validate(
  body: Body | undefined,
  endpoint: Endpoint,
  isNewer: boolean,
): asserts body is Body {
  if (!body) throw new Refusal(400, "INVALID_JSON", "The body is not JSON");
  const bounds = ["from_id", "from_date", ...isNewer ? ["to_id", "to_date"] : []];
  const unknown = Object.keys(body).find((key) =>
    !["event_type", "identifier", "payload", ...bounds].includes(key)
  );
  if (unknown) throw new Refusal(400, "UNKNOWN_FIELD", `Unknown field '${unknown}' in request`);
  const hasWrongType = Object.entries(body).some(([key, value]) =>
    bounds.includes(key) && typeof value !== "string"
  );
  if (hasWrongType || typeof body.event_type !== "string" || body.identifier?.constructor !== Object) {
    throw new Refusal(400, "INVALID_REQUEST_SHAPE", "The request has the wrong shape");
  }
  if (!Object.hasOwn(SCHEMAS, body.event_type)) {
    const configured_event_types = Object.keys(SCHEMAS).sort();
    throw new Refusal(400, "UNKNOWN_EVENT_TYPE", `Unknown event type '${body.event_type}'`, {
      configured_event_types,
    });
  }
  const problem = identifierProblem(body, endpoint, isNewer) ?? boundsProblem(body, endpoint);
  if (endpoint === "notification" && problem?.startsWith("Unknown field")) {
    throw new Refusal(500, "NOTIFICATION_PROCESSING_FAILED", problem);
  }
  if (problem) throw new Refusal(400, `INVALID_${endpoint.toUpperCase()}_REQUEST`, problem);
}
