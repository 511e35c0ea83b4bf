import { sha256 } from "../util/hash.ts";
import type { Notification } from "../model/notification.ts";
import { encodeDelivery } from "../store/encoding.ts";
import type { Store, Table } from "../store/store.ts";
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

export const PARKED = "parked";
export const PARKED_BODIES = "parked-bodies";

export interface ParkedFilter {
  /** A listener's name, or a service's `scope/name`. */
  readonly listener?: string;
  /** The earliest `parkedAt`. */
  readonly since?: number;
  /** In any letter case, a part of its id, listener, trigger, reason or `EVENT@SEQUENCE`. */
  readonly search?: string;
}

function mentions({ id, listener, trigger, reason, event, sequence }: Parked, search: string): boolean {
  const wanted = search.toLowerCase();
  return [id, listener, trigger, reason, `${event}@${sequence}`].some((text) =>
    text.toLowerCase().includes(wanted)
  );
}

const PAGE = 1000;
// On NATS a page costs a pass over the table.
const MOST_SHARED_PAGES = 8;

/** Parked deliveries. Notifications are kept apart, so that listing them never reads a payload. */
export class ParkedStore {
  #summaries: Table<Parked>;

  constructor(private readonly journal: Store) {
    this.#summaries = journal.records.table(PARKED);
  }

  /** Parking the same delivery again, as after a crash, replaces it. */
  async add(notification: Notification, failure: Failure, now: number): Promise<Parked> {
    const body = encodeDelivery(notification);
    const sequence = String(notification.sequence);
    // A transition has several targets, and Aviso listeners may share a name.
    const target = failure.kind === "on_probe" ? failure.trigger : failure.ref?.list;
    const id = sha256(JSON.stringify([failure.listener, target, sequence, sha256(body)])).slice(0, 12);
    const parked = { ...failure, id, event: notification.event_type, sequence, parkedAt: now };
    await this.journal.records.write([
      { table: PARKED_BODIES, key: id, value: body },
      { table: PARKED, key: id, value: parked },
    ]);
    return parked;
  }

  get(id: string): Promise<Parked | undefined> {
    return this.#summaries.get(id);
  }

  /** Oldest first. */
  async list(limit?: number): Promise<Parked[]> {
    const entries = await this.#summaries.list(limit);
    return entries.map(([, parked]) => parked).sort((a, b) => a.parkedAt - b.parkedAt);
  }

  count(): Promise<number> {
    return this.#summaries.count();
  }

  /** In no useful order, and a page at a time. */
  async *scan({ listener, since = -Infinity, search }: ParkedFilter = {}): AsyncGenerator<Parked> {
    const limit = this.journal.isShared ? PAGE + Math.ceil(await this.count() / MOST_SHARED_PAGES) : PAGE;
    for (let from = "";;) {
      const page = await this.#summaries.scan({ from, limit });
      for (const [, parked] of page) {
        if ((listener ?? parked.listener) !== parked.listener || parked.parkedAt < since) continue;
        if (search === undefined || mentions(parked, search)) yield parked;
      }
      if (page.length < limit) return;
      from = `${page.at(-1)![0]} `;
    }
  }
}
