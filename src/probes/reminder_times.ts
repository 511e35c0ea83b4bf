// What is stored of an incident whose targets have `after` or `repeat`, and when each of them is due.
import type { Target } from "../config/on_probe.ts";
import type { Timer } from "../store/timers.ts";
import { SECOND } from "../util/duration.ts";
import { sha256 } from "../util/hash.ts";
import { timestampOf } from "../util/time.ts";
import type { ProbeState } from "./machine.ts";
import { type Transition, transitionId } from "./transition.ts";

/** Keyed by incident id. */
export const REMINDERS = "reminders";

/** Times are in milliseconds since the epoch. It holds no secret. */
export interface Reminder extends Timer {
  /** The failure. */
  readonly transition: Transition;
  readonly order: number;
  /** `after` counts from here. */
  readonly since: number;
  /** When each target last had its turn, by its `targetKeys`. */
  readonly sent: Readonly<Record<string, number | undefined>>;
  /** The digests of the URLs whose failure targets all still wait for their `after`. */
  readonly unheard: readonly string[];
  /** When a target is next due. `due` may be sooner. */
  readonly next?: number;
}

export function isTimed({ after, repeat }: Target): boolean {
  return Boolean(after || repeat);
}

/** Names that outlast an edit of the list: a target's id, or its place among those with its URL. */
export function targetKeys(targets: readonly Target[]): string[] {
  return targets.map(({ id, url }, index) => {
    const place = targets.slice(0, index).filter((each) => each.url === url).length;
    return sha256(JSON.stringify(id ?? [url, place])).slice(0, 16);
  });
}

/** For each failure target. Infinity if it has had all that it gets. */
export function dueTimes(
  { since, sent }: Pick<Reminder, "since" | "sent">,
  targets: readonly Target[],
): number[] {
  return targetKeys(targets).map((key, index) => {
    const [{ after = 0, repeat = Infinity }, last] = [targets[index], sent[key]];
    return last === undefined ? since + after : last + repeat;
  });
}

/** The failure, told again. It has an id of its own, or a receiver would drop it as a second copy. */
export function repeatOf(failure: Transition, { reason, detail }: ProbeState, now: number): Transition {
  const time = transitionId(failure, "failure", now) === failure.incident_id ? now + SECOND : now;
  return {
    ...failure,
    ...reason && { reason, detail },
    transition_id: transitionId(failure, "failure", time),
    timestamp: timestampOf(time),
  };
}
