import type { TriggerSpec } from "../triggers/kind.ts";
import { BellhopError } from "../util/errors.ts";
import { sha256 } from "../util/hash.ts";
import { type Json, stringify, valueAt } from "../util/json.ts";

/** Points at one item of a list that may be edited later. It holds no secret. */
export interface ListRef {
  readonly index: number;
  readonly id?: string;
  /** The list as it was. */
  readonly list: readonly Shape[];
}

export interface Shape {
  readonly id?: string;
  readonly kind: string;
  /** Too short to guess a secret from, and long enough to see an item move. */
  readonly fingerprint: string;
}

export function shapeOf(kind: string, id: string | undefined, written: string): Shape {
  return { id, kind, fingerprint: sha256(written).slice(0, 4) };
}

/** `written` is the list as its file has it. */
export function triggerShapes(triggers: readonly TriggerSpec[], written: Json | undefined): Shape[] {
  return triggers.map(({ settings: { type, id } }, index) =>
    shapeOf(type, id, stringify(valueAt(written, [String(index)]) ?? null))
  );
}

export function refTo(list: readonly Shape[], index: number): ListRef {
  return { index, id: list[index].id, list };
}

export function isListUnchanged({ list }: ListRef, now: readonly Shape[]): boolean {
  return JSON.stringify(list) === JSON.stringify(now);
}

/**
 * The item's index in today's list.
 * Undefined if that is in doubt. Items that were edited in place count as the same.
 */
export function locate({ index, id, list: then }: ListRef, now: readonly Shape[]): number | undefined {
  const byId = id === undefined ? -1 : now.findIndex((item) => item.id === id);
  if (byId >= 0) return byId;
  if (now.length !== then.length || (id !== undefined && now[index].id !== undefined)) return undefined;
  const stayed = now.every(({ kind, fingerprint }, at) =>
    kind === then[at].kind &&
    (fingerprint === then[at].fingerprint || !then.some((old) => old.fingerprint === fingerprint))
  );
  return stayed ? index : undefined;
}

/** As `locate`, but also follows an item that has moved unchanged. For work that nobody is watching. */
export function relocate(ref: ListRef, now: readonly Shape[]): number | undefined {
  const { fingerprint } = ref.list[ref.index];
  const same = now.flatMap((item, index) => item.fingerprint === fingerprint ? index : []);
  return locate(ref, now) ?? (same.length === 1 ? same[0] : undefined);
}

/** For a parked delivery that `locate` cannot place. */
export function listChanged(items: "triggers" | "targets", owner: string, failed: string): BellhopError {
  return new BellhopError(
    `the ${items} of ${owner} have changed, and no id says which one was ${failed}`,
    "Restore the list to retry it, or drop it",
  );
}
