import * as v from "valibot";
import {
  anyObject,
  converted,
  type Field,
  filledText,
  listOf,
  mapOf,
  mapping,
  observed,
  oneOf,
  optional,
  positiveDuration,
  readFields,
  refuse,
  type Report,
  wholeNumber,
  withDefault,
} from "../model/fields.ts";
import { compileCondition, type Condition } from "../model/filter.ts";
import { asText, isExactNumber, isObject, type Json, type JsonObject, valueAt } from "../util/json.ts";
import { parseNotificationPath, PATH_RULE, type Sequence, sequenceOf } from "../model/notification.ts";
import { parsePath, type ValuePath } from "../model/path.ts";
import type { Position } from "../model/position.ts";
import type { TriggerSpec } from "../triggers/kind.ts";
import { triggerField } from "../triggers/registry.ts";
import type { Place } from "./file.ts";

export interface Listener {
  readonly name: string;
  /** False where the name is only the event's. */
  readonly named: boolean;
  /** Empty only for a script's bare triggers, which take every event. */
  readonly event: string;
  readonly source: "aviso" | "journal";
  /** As written: an Aviso server gets them unchanged. */
  readonly identifiers: JsonObject;
  /** What we filter on ourselves: `where`, and the identifiers unless a server applies them. */
  readonly conditions: readonly { path: ValuePath; holds: Condition; written: Json }[];
  readonly from?: Position;
  readonly concurrency: number;
  readonly orderBy?: ValuePath;
  readonly onFailure: "stop" | "park";
  /** How long a trigger may finish nothing before the status calls that a problem. */
  readonly stalledAfter?: number;
  readonly triggers: readonly TriggerSpec[];
  /** Where it is written, if in a file. */
  readonly place?: Place;
}

export interface ListenerContext {
  /** Where a listener for this event reads, unless it says. */
  defaultSource(event: string): Listener["source"];
  /** The notifications come from a file, whatever `source` says. */
  readonly readsFile: boolean;
}

export const TWO_STARTS = "cannot be used together with from_id";

/** Aviso takes a number or a boolean here by its text. */
const label = converted(
  v.union(
    [filledText, v.number(), v.boolean(), v.custom<Json>(isExactNumber)],
    ({ input }) => input === null ? "is required" : "must be text",
  ),
  asText,
);

const pathOf = (written: string): ValuePath => parseNotificationPath(written) ?? refuse(PATH_RULE);

/** An identifier's whole name wins, dots and all. Failing that, the name is a path into the identifier. */
function identifierPath(name: string): ValuePath {
  const text = `identifier.${name}`;
  const literal = ["identifier", name];
  const keys = parsePath(text)?.keys ?? literal;
  return keys[1] === name ? { text, keys } : { text, keys, literal };
}

const pathField = converted(filledText, pathOf);
const condition = converted(
  v.unknown() as Field<Json>,
  (written) => ({ holds: compileCondition(written), written }),
);
const pathKey = observed(v.string(), pathOf) as v.GenericSchema<string, string>;
const localIdentifier = v.pipe(
  v.string(),
  v.check(
    (key) => !["polygon", "point", "point_cloud"].includes(key),
    "is a spatial filter, which needs an Aviso server",
  ),
);

const entries = {
  name: optional(label),
  event: label,
  identifiers: withDefault(anyObject, {}),
  from_id: optional(converted(
    v.union([v.number(), v.custom(isExactNumber)], "must be a whole number"),
    (value) => sequenceOf(value) ?? refuse("must be a whole number from 0 to 2^64-1"),
  )),
  from_date: optional(label),
  source: optional(oneOf(["aviso", "journal"])),
  where: withDefault(mapOf(condition, pathKey), {}),
  concurrency: withDefault(wholeNumber(1, 1024), 1),
  order_by: optional(pathField),
  on_failure: optional(oneOf(["stop", "park"])),
  stalled_after: optional(positiveDuration),
  triggers: withDefault(listOf(triggerField), []),
};

function checkTriggerIds(triggers: Json | undefined, report: Report): void {
  const seen = new Set<Json>();
  for (const [index, trigger] of (Array.isArray(triggers) ? triggers : []).entries()) {
    const id = valueAt(trigger, ["id"]);
    if (id && seen.has(id)) report(["triggers", index, "id"], "is also the id of an earlier trigger");
    if (id) seen.add(id);
  }
}

export const listenerField = mapping(entries, {
  misplaced: {
    request: "is pyaviso's name: rename it to identifiers, and write a list of values as {in: [a, b]}",
  },
  check({ from_id, from_date }, report) {
    if (from_id !== undefined && from_date !== undefined) report(["from_date"], TWO_STARTS);
  },
});

/** Compiles identifiers for filtering here, and not on an Aviso server. Undefined if they cannot be. */
export function identifierConditions(identifiers: Json, report: Report): Listener["conditions"] | undefined {
  const conditions = readFields(mapOf(condition, localIdentifier), identifiers, (path, message) => {
    report(["identifiers", ...path], message);
  });
  return conditions &&
    Object.entries(conditions).map(([key, test]) => ({ path: identifierPath(key), ...test }));
}

function startOf(sequence: Sequence | undefined, date: string | undefined): Position | undefined {
  if (sequence !== undefined) return { sequence };
  return date === undefined ? undefined : { date };
}

/** Checks one listener as it is written. Undefined if it is invalid. */
export function readListener(written: Json, context: ListenerContext, report: Report): Listener | undefined {
  const fields = readFields(listenerField, written, report);
  if (!isObject(written)) return undefined;
  // These go by what is written, so that they are reported beside any other error.
  checkTriggerIds(written.triggers, report);
  const source = written.source ?? context.defaultSource(asText(written.event ?? ""));
  const filtersHere = isObject(written.identifiers) && (context.readsFile || source === "journal");
  const byIdentifier = filtersHere ? identifierConditions(written.identifiers, report) : [];
  if (!fields || !byIdentifier) return undefined;

  const readsJournal = source === "journal" && !context.readsFile;
  return {
    name: fields.name ?? fields.event,
    named: fields.name !== undefined,
    event: fields.event,
    source: source === "journal" ? "journal" : "aviso",
    identifiers: fields.identifiers,
    conditions: [
      ...byIdentifier,
      ...Object.entries(fields.where).map(([path, test]) => ({ path: pathOf(path), ...test })),
    ],
    from: startOf(fields.from_id, fields.from_date),
    concurrency: fields.concurrency,
    orderBy: fields.order_by,
    onFailure: fields.on_failure ?? (readsJournal ? "park" : "stop"),
    stalledAfter: fields.stalled_after,
    triggers: fields.triggers,
  };
}
