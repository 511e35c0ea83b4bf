// Parked and waiting deliveries, as somebody who shows, retries or drops them sees them.
import { type Notification, parseSequence, type Sequence } from "../model/notification.ts";
import { decodeDelivery } from "../store/encoding.ts";
import type { RecordChange, Store } from "../store/store.ts";
import { type Failure, PARKED, type Parked, PARKED_BODIES } from "./parked.ts";
import { type WaitEntry, WAITING, type Waiting, WAITING_BODIES } from "./waiting.ts";

export type Stored = Parked | Waiting;

export function isWaiting(stored: Stored): stored is Waiting {
  return "type" in stored;
}

/** The summary goes first, so that a write that is cut short leaves nothing to be seen. */
export function removalOf(id: string, waits: boolean): RecordChange[] {
  const tables = waits ? [WAITING, WAITING_BODIES] : [PARKED, PARKED_BODIES];
  return tables.map((table) => ({ table, key: id, value: undefined }));
}

/** Those of every owner. */
export async function waitingDeliveries(journal: Store): Promise<Waiting[]> {
  const entries = await journal.timers.list<WaitEntry>(WAITING);
  return entries.map(([, entry]) => entry).filter((entry) => entry.type === "delivery");
}

export class StoredDeliveries {
  constructor(private readonly journal: Store) {}

  async get(id: string): Promise<Stored | undefined> {
    const { records } = this.journal;
    const parked = await records.table<Parked>(PARKED).get(id);
    if (parked) return parked;
    const entry = await records.table<WaitEntry>(WAITING).get(id);
    return entry?.type === "delivery" ? entry : undefined;
  }

  async notificationOf(stored: Stored): Promise<Notification | undefined> {
    const [table, inline] = isWaiting(stored) ? [WAITING_BODIES, stored.body] : [PARKED_BODIES];
    const body = inline ?? await this.journal.records.table<string>(table).get(stored.id);
    return body === undefined ? undefined : decodeDelivery(body, parseSequence(stored.sequence)!);
  }

  /** Records a retry that did not get through. The delivery keeps its place in the order. */
  async amend(stored: Stored, failure: Omit<Failure, "kind" | "listener">): Promise<void> {
    const { records } = this.journal;
    const { trigger, ref, reason, attempts } = failure;
    if (!isWaiting(stored)) {
      await records.table<Parked>(PARKED).update(
        stored.id,
        (old) => old && { ...old, ...failure, attempts: old.attempts + attempts },
      );
      return;
    }
    // Its period and its outage belong to the trigger that it was at.
    const moved = { attempts, waits: 0, until: undefined, heldBy: undefined, due: 0 };
    await records.table<Waiting>(WAITING).update(stored.id, (old) =>
      old && {
        ...old,
        ...trigger === old.trigger ? { attempts: old.attempts + attempts } : moved,
        trigger,
        ref: ref!,
        reason,
      });
  }
}

/** Just enough of a delivery to put it in order: there may be a great many. */
interface Member {
  readonly id: string;
  readonly sequence: Sequence;
  /** Orders alerts, which have no sequence. */
  readonly tiebreak: number;
}

/** Deliveries of one listener or service, by sequence. */
export interface SelectionGroup extends Pick<Stored, "kind" | "listener" | "event"> {
  readonly waits: boolean;
  readonly members: readonly Member[];
}

/** The deliveries that somebody chose. */
export class Selection {
  readonly size: number;

  private constructor(readonly groups: readonly SelectionGroup[]) {
    this.size = groups.reduce((sum, { members }) => sum + members.length, 0);
  }

  static async of(deliveries: Iterable<Stored> | AsyncIterable<Stored>): Promise<Selection> {
    const groups = new Map<string, SelectionGroup & { members: Member[] }>();
    for await (const stored of deliveries) {
      const { id, kind, listener, event } = stored;
      const waits = isWaiting(stored);
      const key = JSON.stringify([kind, listener, event, waits]);
      const tiebreak = waits ? stored.order : stored.parkedAt;
      groups.getOrInsertComputed(key, () => ({ kind, listener, event, waits, members: [] }))
        .members.push({ id, sequence: parseSequence(stored.sequence)!, tiebreak });
    }
    for (const { members } of groups.values()) {
      members.sort((a, b) =>
        a.sequence < b.sequence ? -1 : a.sequence > b.sequence ? 1 : a.tiebreak - b.tiebreak
      );
    }
    return new Selection([...groups.values()]);
  }
}
