// Where each reader began. Its cursor is past what came before, although it never read that.
import type { Position } from "../model/position.ts";
import { timeOf } from "../util/time.ts";
import { type Reader, readerKey, type Store } from "./store.ts";

export interface ReaderStart {
  readonly after?: number;
  readonly since?: number;
}

const STARTS = "reader-starts";

export async function saveStart(journal: Store, reader: Reader, from: Position): Promise<void> {
  const value: ReaderStart = "date" in from
    ? { since: timeOf(from.date) }
    : { after: Math.min(Number(from.sequence), await journal.history.storage.logged.end()) };
  await journal.records.table<ReaderStart>(STARTS).update(
    readerKey(reader),
    (old) => JSON.stringify(old) === JSON.stringify(value) ? old : value,
  );
}

export async function startOf(journal: Store, reader: Reader): Promise<ReaderStart> {
  return await journal.records.table<ReaderStart>(STARTS).get(readerKey(reader)) ?? {};
}

/** Gives each reader that has no cursor one at the journal's end, which is its start. */
export async function enrol(journal: Store, readers: readonly Reader[]): Promise<void> {
  const { storage } = journal.history;
  const cursors = await Promise.all(readers.map((reader) => storage.cursorOf(reader)));
  await journal.log.enrol(readers);
  await Promise.all(
    readers.filter((_, index) => cursors[index] === undefined).map(async (reader) => {
      const sequence = await storage.cursorOf(reader);
      if (sequence) await saveStart(journal, reader, { sequence });
    }),
  );
}
