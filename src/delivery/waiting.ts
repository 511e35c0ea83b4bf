// Deliveries that wait, and destinations that are down, as they are stored. Neither holds a secret.
import type { Notification } from "../model/notification.ts";
import { encodeDelivery } from "../store/encoding.ts";
import type { Timer } from "../store/timers.ts";
import { sha256 } from "../util/hash.ts";
import type { ListRef } from "./list_ref.ts";

export const WAITING = "waiting";
/** A listener's notifications are kept apart, since all of `WAITING` is in memory. */
export const WAITING_BODIES = "waiting-bodies";

/** Times are in milliseconds since the epoch. */
export interface Waiting extends Timer {
  readonly type: "delivery";
  readonly id: string;
  readonly owner: string;
  readonly kind: "trigger" | "on_probe";
  /** The listener's name, or the service's `scope/name`. */
  readonly listener: string;
  readonly event: string;
  readonly sequence: string;
  /** An alert's notification, which has to be at hand while the journal is not. */
  readonly body?: string;
  /** It goes through `on_incomplete`. */
  readonly isIncomplete?: true;
  /** Deliveries with an equal key go by their order, the lowest first. */
  readonly key?: string;
  /** The `Owner.ordering` that made the key. */
  readonly ordering?: string;
  readonly order: number;
  /** The trigger that it resumes at. */
  readonly trigger: string;
  readonly ref: ListRef;
  readonly reason: string;
  /** At this trigger. */
  readonly attempts: number;
  /** How often it has waited by itself, which sets the length of the next wait. */
  readonly waits: number;
  readonly since: number;
  /** When `on_failure` applies. Absent until it has failed, or met an outage, at this trigger. */
  readonly until?: number;
  /** The destination whose outage it waits out. It goes as soon as that is over, and `due` is its `until`. */
  readonly heldBy?: string;
}

/** It is due for its next trial: one attempt, with a delivery that it holds. */
export interface Outage extends Timer {
  readonly type: "outage";
  readonly id: string;
  readonly destination: string;
  readonly listener: string;
  readonly trigger: string;
  readonly reason: string;
  readonly since: number;
  readonly trials: number;
  /** Only a run of failures says that it is down, and the notifications may be at fault. */
  readonly isSuspected: boolean;
  /** Its `down` event is published. */
  readonly isTold?: boolean;
  /** The destination is back, and the record stays only until its `up` event is published. */
  readonly isOver?: boolean;
}

export type WaitEntry = Waiting | Outage;

/** The same delivery gets the same id after a crash. An Aviso server may use a sequence twice. */
export function waitingId(owner: unknown, order: number, notification: Notification): string {
  return sha256(JSON.stringify([owner, order, sha256(encodeDelivery(notification))])).slice(0, 12);
}

export function outageKey(destination: string): string {
  return `outage ${destination}`;
}

/** Doubles from about a second, up to `longest`. `random` is in [0, 1). */
export function waitAfter(waits: number, longest: number, random: number): number {
  return Math.min(1000 * 2 ** waits, longest) * (1 - random / 4);
}

/** Whoever holds it runs this owner's waiting deliveries. */
export function waitingLease(owner: string): string {
  return `waiting ${owner}`;
}
