// What a heartbeat waits for, as pure functions of its state.
import type { HeartbeatSettings } from "../config/heartbeat.ts";
import type { Probe } from "../config/probes.ts";
import type { Cron } from "../model/cron.ts";
import { formatDuration, HOUR } from "../util/duration.ts";
import { timestampOf } from "../util/time.ts";
import { calendarOf } from "./calendar.ts";
import { applyMiss, awaitPing, type ProbeState, silentSince } from "./machine.ts";

/** A ping has to come within `length` of `from`: the last ping, a firing of the cron line, or a run's start. */
export interface Deadline {
  readonly after: "ping" | "firing" | "start";
  readonly from: number;
  readonly length: number;
}

// After a smaller step back, cron does not run a job again.
const CLOCK_CORRECTION = 3 * HOUR;

export async function calendarFor({ schedule }: HeartbeatSettings): Promise<Cron | undefined> {
  return schedule && await calendarOf(schedule);
}

/** For a state that awaits a ping. `cron` is the heartbeat's `calendarFor`. */
export function deadlineOf(
  state: ProbeState,
  { every = 0, grace, maxRuntime }: HeartbeatSettings,
  cron: Cron | undefined,
): Deadline {
  const [since, { startedAt }] = [silentSince(state)!, state];
  if (maxRuntime && startedAt !== undefined) return { after: "start", from: startedAt, length: maxRuntime };
  if (cron) return { after: "firing", from: cron.next(since), length: grace };
  return { after: "ping", from: since, length: every + grace };
}

export function missReason({ after, from, length }: Deadline): string {
  if (after === "ping") return `no ping for ${formatDuration(length)}`;
  return after === "start"
    ? `the run that started at ${timestampOf(from)} has outlasted max_runtime of ${formatDuration(length)}`
    : `no ping within ${formatDuration(length)} of the run due at ${timestampOf(from)}`;
}

/** A job that keeps starting and never ends is timed from its first start. */
export function applyStart(state: ProbeState, { maxRuntime }: HeartbeatSettings, now: number): ProbeState {
  const isTimed = maxRuntime && state.startedAt !== undefined && state.phase !== "unhealthy";
  return isTimed ? state : { ...awaitPing(state, now), startedAt: now };
}

/** Counts afresh from a ping or a start that the clock, set back, has left in the future. */
export function recount(state: ProbeState, { schedule }: HeartbeatSettings, now: number): ProbeState {
  if (state.startedAt !== undefined && state.startedAt > now + CLOCK_CORRECTION) {
    state = { ...state, startedAt: now };
  }
  const isAhead = silentSince(state)! > now + (schedule ? CLOCK_CORRECTION : 0);
  return isAhead ? { ...state, countedFrom: now } : state;
}

/** Judges a heartbeat by the wall clock, which is all that a single round has. */
export function applyDeadline(
  state: ProbeState,
  probe: Probe,
  cron: Cron | undefined,
  now: number,
  restarts: boolean,
): ProbeState {
  const counted = recount(awaitPing(state, now), probe.heartbeat!, now);
  const deadline = deadlineOf(counted, probe.heartbeat!, cron);
  if (now < deadline.from + deadline.length) return counted;
  return applyMiss(counted, probe, now, restarts, missReason(deadline));
}
