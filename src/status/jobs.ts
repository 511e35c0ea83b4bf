import type { HeartbeatSettings } from "../config/heartbeat.ts";
import { calendarFor, deadlineOf } from "../probes/deadline.ts";
import { type ProbeState, silentSince } from "../probes/machine.ts";
import { isoTime } from "../util/time.ts";
import type { ProbeStatus } from "./status.ts";

/** What is known of a heartbeat's runs. `job` is present if it has a cron line or a `max_runtime`. */
export async function jobStatus(
  state: ProbeState | undefined,
  job: HeartbeatSettings | undefined,
): Promise<Pick<ProbeStatus, "running_since" | "ping_due">> {
  const running = state?.startedAt === undefined ? {} : { running_since: isoTime(state.startedAt) };
  if (!job || !state || silentSince(state) === undefined || state.phase === "unhealthy") return running;
  // `check` names a line that cannot be read.
  const cron = await calendarFor(job).catch(() => null);
  if (cron === null) return running;
  const { from, length } = deadlineOf(state, job, cron);
  return { ...running, ping_due: isoTime(from + length) };
}
