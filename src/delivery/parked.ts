import { sha256 } from "../util/hash.ts";
import { type Notification, parseSequence } from "../model/notification.ts";
import { decodeEntry, encodeEntry } from "../store/encoding.ts";
import type { Lease, Store, Table } from "../store/store.ts";
import type { ListRef } from "./list_ref.ts";

/** A delivery that failed for good and waits for a person. It holds no secret. */
export interface Parked {
  readonly id: string;
  /** A listener's trigger, an `on_probe` target, or a message in the journal that is not ours. */
  readonly kind: "trigger" | "on_probe" | "unreadable";
  /** The listener's name, or the service's `scope/name`. */
  readonly listener: string;
  readonly event: string;
  readonly sequence: string;
  /** The name of the trigger or target that failed. */
  readonly trigger: string;
  readonly ref?: ListRef;
  readonly reason: string;
  readonly hint?: string;
  readonly attempts: number;
  /** In milliseconds since the epoch. */
  readonly parkedAt: number;
}

export type Failure = Pick<Parked, "kind" | "listener" | "trigger" | "ref" | "reason" | "hint" | "attempts">;

/** How one more go at a parked delivery ended. */
export type Resent = "delivered" | "obsolete" | "interrupted" | Failure;

/** Parked deliveries. Notifications are kept apart, so that listing them never reads a payload. */
export class ParkedStore {
  #summaries: Table<Parked>;
  #bodies: Table<string>;

  constructor(private readonly journal: Store) {
    this.#summaries = journal.records.table("parked");
    this.#bodies = journal.records.table("parked-bodies");
  }

  /** Parking the same delivery again, as after a crash, replaces it. */
  async add(notification: Notification, failure: Failure, now: number): Promise<Parked> {
    const body = encodeEntry(notification);
    const sequence = String(notification.sequence);
    // A transition has several targets, and Aviso listeners may share a name.
    const target = failure.kind === "on_probe" ? failure.trigger : failure.ref?.list;
    const id = sha256(JSON.stringify([failure.listener, target, sequence, sha256(body)])).slice(0, 12);
    const parked = { ...failure, id, event: notification.event_type, sequence, parkedAt: now };
    await this.#bodies.update(id, () => body);
    await this.#summaries.update(id, () => parked);
    return parked;
  }

  /** Records a retry that failed too. The delivery keeps its place in the order. */
  async amend({ id }: Parked, failure: Omit<Failure, "kind" | "listener">): Promise<void> {
    await this.#summaries.update(
      id,
      (old) => old && { ...old, ...failure, attempts: old.attempts + failure.attempts },
    );
  }

  get(id: string): Promise<Parked | undefined> {
    return this.#summaries.get(id);
  }

  async notificationOf({ id, sequence }: Parked): Promise<Notification | undefined> {
    const body = await this.#bodies.get(id);
    return body === undefined ? undefined : decodeEntry(body, parseSequence(sequence)!);
  }

  /** Oldest first. */
  async list(limit?: number): Promise<Parked[]> {
    const entries = await this.#summaries.list(limit);
    return entries.map(([, parked]) => parked).sort((a, b) => a.parkedAt - b.parkedAt);
  }

  count(): Promise<number> {
    return this.#summaries.count();
  }

  async remove(id: string): Promise<void> {
    await this.#summaries.update(id, () => undefined);
    await this.#bodies.update(id, () => undefined);
  }

  /** Retries take turns, so that two people who press the button deliver once. */
  claimRetries(): Promise<Lease | undefined> {
    return this.journal.leases.take("retry");
  }
}
