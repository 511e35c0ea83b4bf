import { registered } from "../store/config_registry.ts";
import type { Store, Table } from "../store/store.ts";
import { NotFound } from "../util/errors.ts";
import { didYouMean } from "../util/spelling.ts";
import { listSome, shorten } from "../util/text.ts";

export interface Pause {
  /** Absent once it is resumed. */
  readonly since?: number;
}

const NAMES_IN_HINT = 10;

/** Keyed by listener name. A key is emptied and never deleted, since a crash of NATS can undo a deletion. */
export function pauseTable(journal: Store): Table<Pause> {
  return journal.records.table("pauses");
}

export function noSuchListener(name: string, known: readonly string[]): NotFound {
  const names = [...new Set(known)].sort();
  return new NotFound(
    `no listener is named ${shorten(name, 100)}${didYouMean(name, names)}`,
    names.length > 0 ? `There are ${listSome(names, NAMES_IN_HINT)}.` : "Give its file with --config.",
  );
}

/** Pauses from `since`, or resumes if that is undefined. Resolves with the pause that is then in force. */
export async function setPause(
  journal: Store,
  known: readonly string[],
  name: string,
  since: number | undefined,
): Promise<Pause> {
  const table = pauseTable(journal);
  const names = [...known, ...(await registered(journal, "readers")).map((each) => each.name)];
  // The pause of a listener that has been removed since can still be ended.
  if (!names.includes(name) && !(since === undefined && await table.get(name))) {
    throw noSuchListener(name, names);
  }
  return await table.update(name, (old) => {
    if (since === undefined) return old?.since === undefined ? old : {};
    return old?.since === undefined ? { since } : old;
  }) ?? {};
}
