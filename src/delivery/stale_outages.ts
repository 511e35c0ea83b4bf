import { type WaitEntry, WAITING } from "./waiting.ts";
import type { Store } from "../store/store.ts";

/** Forgets the outages that hold no delivery, and whose trial has been due since `before`. */
export async function pruneOutages(journal: Store, before: number): Promise<void> {
  // An edit of a trigger sets `due` to 0.
  const isOld = ({ due, since }: WaitEntry): boolean => Math.max(due, since) < before;
  const entries = await journal.timers.list<WaitEntry>(WAITING);
  const holding = new Set(entries.map(([, entry]) => entry.type === "delivery" && entry.heldBy));
  const table = journal.records.table<WaitEntry>(WAITING);
  for (const [key, entry] of entries) {
    if (entry.type !== "outage" || holding.has(entry.destination) || !isOld(entry)) continue;
    await table.update(key, (stored) => stored && isOld(stored) ? undefined : stored);
  }
}
