import { parseDuration } from "../util/duration.ts";
import { timeOf } from "../util/time.ts";
import { parseSequence, type Sequence } from "./notification.ts";

/** A position in a stream. A sequence is exclusive as a start; a date is always inclusive. */
export type Position = { readonly sequence: Sequence } | { readonly date: string };

export const POSITION_RULE =
  "must be a sequence number, or a UTC time such as 2026-06-01 or 2026-06-01T12:00:00Z";

const UTC_TIME = /^(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d(?::\d\d)?)|T(\d\d:\d\d:\d\d)(?:Z|\.(\d+)Z)?)?$/;

/** Reads a value of `--from` or `--until`. */
export function parsePosition(written: string): Position | undefined {
  const sequence = parseSequence(written);
  if (sequence !== undefined) return { sequence };
  const [, day, spaced, joined, fraction = ""] = UTC_TIME.exec(written) ?? [];
  const seconds = `${day}T${(spaced ?? joined ?? "00:00").padEnd(8, ":00")}`;
  // Date.parse turns February 30 into a day in March.
  const isReal = new Date(`${seconds}Z`).toJSON()?.startsWith(seconds);
  return isReal ? { date: `${seconds}.${fraction.padEnd(6, "0").slice(0, 6)}Z` } : undefined;
}

export const SINCE_RULE =
  "must be a duration such as 2h, or a UTC time such as 2026-06-01 or 2026-06-01T12:00:00Z";

/** Reads a value of `--since`, as milliseconds since the epoch. */
export function parseSince(written: string, now: number): number | undefined {
  const duration = parseDuration(written);
  if (duration !== undefined) return now - duration;
  // `timeOf` would also take a bare number, and February 30.
  const day = parsePosition(written.slice(0, 10));
  return day && "date" in day && !Number.isNaN(timeOf(written)) ? timeOf(written) : undefined;
}
