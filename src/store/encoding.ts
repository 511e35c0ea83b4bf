// The stored form of a notification, and of the values in tables.
import { InputError } from "../util/errors.ts";
import { isObject, NO_LIMITS, parseJson } from "../util/json.ts";
import { type Notification, notificationFrom, type Sequence } from "../model/notification.ts";
import type { Position } from "../model/position.ts";
import { timeOf } from "../util/time.ts";
import type { Entry } from "./store.ts";

export function encodeEntry({ event_type, identifier, payload, cloudEvent, request }: Entry): string {
  return JSON.stringify({ event_type, identifier, payload, cloudEvent, request });
}

/** Throws an InputError for text that `encodeEntry` did not write. */
export function decodeEntry(text: string, sequence: Sequence, limits = NO_LIMITS): Notification {
  const value = parseJson(text, limits);
  if (!isObject(value)) throw new InputError("a notification must be a JSON object");
  const notification = notificationFrom({ ...value, sequence: null }, sequence);
  return typeof value.cloudEvent === "string"
    ? { ...notification, cloudEvent: value.cloudEvent }
    : notification;
}

export function storageTime({ date }: Position & { date: string }): number {
  const time = timeOf(date);
  if (Number.isNaN(time)) throw new InputError("from_date must be a time such as 2026-06-01T12:00:00Z");
  return time;
}
