import { plural, shorten } from "../util/text.ts";
import { groupProblems } from "./groups.ts";
import type { ListenerStatus, ProbeStatus, Status } from "./status.ts";
import { waitingProblems } from "./waiting.ts";

const LONGEST_REASON = 200;

function pausedProblem(listeners: readonly ListenerStatus[]): string | false {
  const [first, ...rest] = new Set(
    listeners.filter(({ state }) => state === "paused").map(({ name }) => name),
  );
  return first !== undefined &&
    `listener ${first} is paused${rest.length > 0 ? ` (and ${rest.length} more)` : ""}`;
}

function reportedProblem(unhealthy: readonly ProbeStatus[]): string | false {
  const [first, ...rest] = unhealthy.filter(({ reported }) => reported);
  if (!first) return false;
  const reason = first.reason && `: ${shorten(first.reason, LONGEST_REASON)}`;
  return `${first.pod} is reported down${reason}${rest.length > 0 ? ` (and ${rest.length} more)` : ""}`;
}

/** The problems that the status's other fields bear out. The rest are a daemon's own, or its journal's. */
export function evidentProblems(
  { listeners, probes, parked, waiting, groups, daemons }: Pick<
    Status,
    "listeners" | "probes" | "parked" | "waiting" | "groups" | "daemons"
  >,
): string[] {
  const inState = (wanted: string): number => listeners.filter(({ state }) => state === wanted).length;
  const [stopped, reconnecting] = [inState("stopped"), inState("reconnecting")];
  const unhealthy = probes.filter(({ state, silenced_until }) => state === "unhealthy" && !silenced_until);
  return [
    unhealthy.length > 0 && `${plural(unhealthy.length, "probe is", "probes are")} unhealthy`,
    reportedProblem(unhealthy),
    stopped > 0 && `${plural(stopped, "listener has", "listeners have")} stopped`,
    reconnecting > 0 && `${plural(reconnecting, "listener is", "listeners are")} reconnecting`,
    pausedProblem(listeners),
    ...waitingProblems(waiting),
    ...groupProblems(groups),
    parked.count > 0 && `${plural(parked.count, "delivery is", "deliveries are")} parked`,
    daemons.some(({ running, reload_error }) => running && reload_error) && "the last reload was refused",
  ].filter((problem) => problem !== false);
}
