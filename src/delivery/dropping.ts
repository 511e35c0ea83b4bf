import type { Notification } from "../model/notification.ts";
import type { Store } from "../store/store.ts";
import { type Clock, sleep } from "../util/clock.ts";
import { placeOf, recordDropped, sequencePlace } from "./recording.ts";
import type { RetryRules } from "./retry_rules.ts";
import { isWaiting, removalOf, type Selection, type Stored, StoredDeliveries } from "./stored.ts";

export interface Dropped {
  readonly id: string;
  /** The parked deliveries that went with it. */
  readonly along: readonly string[];
}

const DROPS_AT_ONCE = 256;

/** Resolves with the ids of the parked deliveries that went with it. */
export async function dropOne(
  journal: Store,
  rules: RetryRules,
  stored: Stored,
  notification: Notification | undefined,
): Promise<readonly string[]> {
  const { along = [], changes = [] } =
    notification && await rules[stored.kind].onDrop?.(stored, notification) ||
    {};
  const store = new StoredDeliveries(journal);
  const dropped = notification ? [{ ...stored, place: placeOf(stored.kind, notification) }] : [];
  for (const id of along) {
    const other = await store.get(id);
    const its = other && await store.notificationOf(other);
    if (its) dropped.push({ ...other, place: placeOf(other.kind, its) });
  }
  await recordDropped(journal.history, dropped);
  await journal.records.write([
    ...changes,
    ...along.flatMap((id) => removalOf(id, false)),
    ...removalOf(stored.id, isWaiting(stored)),
  ]);
  return along;
}

/** `onDropped` hears of each selected delivery once it is gone. */
export async function dropAll(
  { journal, rules, clock }: { journal: Store; rules: RetryRules; clock: Clock },
  selection: Selection,
  stop: AbortSignal,
  onDropped: (dropped: Dropped) => void,
): Promise<void> {
  const store = new StoredDeliveries(journal);
  for (const { kind, listener, event, waits, members } of selection.groups) {
    const step = rules[kind].onDrop ? 1 : DROPS_AT_ONCE;
    for (let at = 0; at < members.length && !stop.aborted; at += step) {
      const some = members.slice(at, at + step);
      const ids = some.map(({ id }) => id);
      const stored = step === 1 ? await store.get(ids[0]) : undefined;
      let along: readonly string[] = [];
      if (stored) along = await dropOne(journal, rules, stored, await store.notificationOf(stored));
      else {
        // Some may have been delivered since they were chosen, and their own notes then say so.
        const places = step === 1 ? [] : some.map(({ sequence }) => sequencePlace(sequence));
        await recordDropped(journal.history, places.map((place) => ({ listener, event, place })));
        await journal.records.write(ids.flatMap((id) => removalOf(id, waits)));
      }
      for (const id of ids) onDropped({ id, along });
      // SQLite answers without a turn of the event loop, in which a signal is heard.
      await sleep(clock, 0, stop);
    }
  }
}
