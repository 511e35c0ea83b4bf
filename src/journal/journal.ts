import { BellhopError } from "../core/errors.ts";
import type { Notification, Sequence } from "../core/notification.ts";
import type { Position } from "../core/position.ts";
import type { Source } from "../sources/source.ts";

/** A notification before the journal has numbered it. */
export interface Entry extends Omit<Notification, "sequence"> {
  /** Entries with an equal key are stored once. */
  readonly repeatKey?: string;
}

/** Whose cursor it is. A listener that changes its event is a new reader. */
export interface Reader {
  readonly name: string;
  readonly event: string;
}

export interface ReadOptions {
  readonly concurrency: number;
  /** Beats the cursor. */
  readonly from?: Position;
  /** End with what is stored now. */
  readonly once?: boolean;
  /** Must store a message that another program put in a shared journal. Its text is the payload. */
  onUnreadable(standIn: Notification, reason: string, stop: AbortSignal): Promise<void>;
}

export interface Standing {
  readonly cursor: Sequence;
  /** How many notifications of its event are not finished. */
  readonly lag: number;
}

/** Small JSON values by key. Every write is durable once it resolves. */
export interface Table<Value> {
  get(key: string): Promise<Value | undefined>;
  /**
   * Replaces a value atomically and resolves with the new one. Undefined deletes it, and the same object
   * leaves it alone. `change` may be called more than once.
   */
  update(key: string, change: (old: Value | undefined) => Value | undefined): Promise<Value | undefined>;
  /** The values written longest ago, more or less. */
  list(limit?: number): Promise<[key: string, value: Value][]>;
  /** After a crash it may include deleted keys that no `list` has passed yet. */
  count(): Promise<number>;
}

/** The right to do something that only one process may do at a time. */
export interface Claim {
  /** Aborts once another process may have it. */
  readonly lost: AbortSignal;
  release(): Promise<void>;
}

/** The journal cannot be reached, or cannot store. Nothing was accepted, and trying again may help. */
export class JournalUnavailable extends BellhopError {}
/** An entry is larger than this journal can ever store. */
export class EntryTooLarge extends BellhopError {}

/** Hears of each write that the journal could not make, and of how many bytes it was. */
export type OnRefusal = (error: JournalUnavailable, bytes: number) => void;

/** `parkedShare` is the part of it that parked deliveries take, from 0 to 1. */
export function journalFull(parkedShare = 0): JournalUnavailable {
  if (parkedShare >= 0.25) {
    return new JournalUnavailable(
      `the journal is full, and parked deliveries take ${Math.round(100 * parkedShare)}% of it`,
      "Retry or drop them with bellhop failed, or raise journal.max_size.",
    );
  }
  return new JournalUnavailable(
    "the journal is full",
    "Raise journal.max_size or shorten journal.retention. A listener that lags holds notifications too.",
  );
}

/** The durable store: numbered notifications, their readers' cursors, and tables of state. */
export interface Journal {
  /** Where it is, without credentials. */
  readonly location: string;
  /** Whether other machines use it too. */
  readonly isShared: boolean;
  /** In bytes. Past it, only our own notifications are taken. */
  limitSize(maxSize: number): Promise<void>;
  /** Rejects if it is gone, or has no room for this many bytes. Writes nothing. */
  checkRoom(bytes: number): Promise<void>;
  /** Resolves once the entries are on disk. */
  append(entries: readonly Entry[], options?: { own?: boolean }): Promise<void>;
  /** Gives each reader that has no cursor one at the journal's end. */
  enrol(readers: readonly Reader[]): Promise<void>;
  /** Reads a reader's event from its cursor on, and moves that cursor. */
  subscribe(reader: Reader, options: ReadOptions): Promise<Source>;
  /** Reads what is stored of an event, and moves no cursor. */
  history(event: string, from: Position, until?: Position): Source;
  standing(reader: Reader): Promise<Standing | undefined>;
  /** Removes what was stored before `time`, unless one of `holders` has not finished it. */
  prune(time: number, holders: readonly Reader[]): Promise<void>;
  table<Value>(name: string): Table<Value>;
  /** Undefined if it is taken. A claim ends with its process. */
  claim(name: string): Promise<Claim | undefined>;
  close(): Promise<void>;
}
