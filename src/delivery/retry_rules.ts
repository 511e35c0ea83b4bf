// What retrying and dropping must be told about each kind of delivery.
import type { Notification } from "../model/notification.ts";
import type { RecordChange } from "../store/store.ts";
import type { Owner } from "./owner.ts";
import type { Scheduler } from "./scheduler.ts";
import type { Stored } from "./stored.ts";

/** Where a stored delivery belongs in today's config. */
export interface Placement {
  /** The same object for as long as the config stays. */
  readonly owner: Owner;
  /** The owner's scheduler, if this process runs it. */
  readonly live?: Scheduler;
  /** How many of the owner's deliveries are retried at once. */
  readonly concurrency: number;
  /** Deliveries with an equal key go in turn, and none passes one that fails. */
  readonly key?: string;
  /** The trigger that it resumes at. Undefined if the list has changed so that this is in doubt. */
  readonly first: number | undefined;
}

/** What else happens when a delivery is dropped unsent. */
export interface Consequences {
  /** The parked deliveries that go with it. */
  readonly along: readonly string[];
  readonly changes: readonly RecordChange[];
}

export interface KindRules {
  /** Throws a `BellhopError` if today's config has no owner for it. */
  place(stored: Stored, notification: Notification): Placement;
  /** Why it must not be sent any more, if that is so. */
  whyObsolete?(stored: Stored, notification: Notification): Promise<string | undefined>;
  onDrop?(stored: Stored, notification: Notification): Promise<Consequences>;
}

/** They may remember what they have read, so they serve one run. */
export type RetryRules = Record<Stored["kind"], KindRules>;
