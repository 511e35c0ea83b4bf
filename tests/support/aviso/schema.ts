import { isClosedPolygon, overlaps, pointsOf } from "./spatial.ts";
import type { Identifier } from "./store.ts";

interface Field {
  readonly type: string;
  readonly required: boolean;
  readonly values?: string[];
  readonly range?: null;
}

export interface Schema {
  readonly identifier: Record<string, Field>;
  readonly payload: { required: boolean } | null;
}

export const SCHEMAS: Record<string, Schema> = {
  weather: {
    identifier: {
      region: { type: "EnumHandler", required: true, values: ["north", "south"] },
      polygon: { type: "PolygonHandler", required: false },
    },
    payload: null,
  },
  mars: {
    identifier: {
      class: { type: "EnumHandler", required: false, values: ["od", "rd"] },
      step: { type: "IntHandler", required: false, range: null },
    },
    payload: { required: false },
  },
};

/** A value as the server stores it. Undefined if the field does not take it. */
export function canonical({ type, values }: Field, value: unknown): unknown {
  if (type === "PolygonHandler") return isClosedPolygon(pointsOf(value)) ? pointsOf(value) : undefined;
  if (typeof value === "object") return undefined;
  const text = String(value).toLowerCase();
  if (values) return values.includes(text) ? text : undefined;
  return /^-?\d+$/.test(text) ? String(Number(text)) : undefined;
}

export function isConstraint({ values }: Field, value: unknown): boolean {
  const operators = value?.constructor === Object ? Object.keys(value) : [];
  const known = values ? ["eq", "in"] : ["eq", "in", "gt", "gte", "lt", "lte", "between"];
  return operators.length === 1 && known.includes(operators[0]);
}

function satisfies(value: unknown, wanted: unknown): boolean {
  if (typeof wanted !== "object") return String(value) === String(wanted);
  const [[operator, operand]] = Object.entries(wanted!);
  const number = Number(value);
  const outcomes: Record<string, () => boolean> = {
    eq: () => satisfies(value, operand),
    in: () => operand.some((each: unknown) => satisfies(value, each)),
    gt: () => number > operand,
    gte: () => number >= operand,
    lt: () => number < operand,
    lte: () => number <= operand,
    between: () => number >= operand[0] && number <= operand[1],
  };
  return outcomes[operator]();
}

/** Server 0.7.1 ignores keys that the schema lacks. */
export function filterFor(schema: Schema, wanted: Identifier): (identifier: Identifier) => boolean {
  const conditions = Object.entries(schema.identifier)
    .filter(([key]) => key in wanted && key !== "polygon")
    .map(([key, field]) => [key, canonical(field, wanted[key]) ?? wanted[key]] as const);
  const place = "polygon" in schema.identifier && (wanted.polygon ?? wanted.point);
  return (identifier) =>
    conditions.every(([key, value]) => satisfies(identifier[key], value)) &&
    (!place || overlaps(pointsOf(identifier.polygon), pointsOf(place)));
}

export function topicOf(event: string, schema: Schema, wanted: Identifier): string {
  const values = Object.keys(schema.identifier).filter((key) => key !== "polygon").map((key) => wanted[key]);
  return [event, ...values.map((value) => value === undefined || typeof value === "object" ? "*" : value)]
    .join(".");
}
