import { join, resolve } from "../../util/file_path.ts";
import { BellhopError } from "../../util/errors.ts";
import { sha256 } from "../../util/hash.ts";
import { timeOf } from "../../util/time.ts";
import { KeyedMutex } from "../../util/keyed_mutex.ts";
import { tryLock } from "../../io/durable.ts";
import type { Checkpoint } from "../../model/progress.ts";
import type { Anchor } from "./seen_sequences.ts";
import { readSide, writeSide } from "./side_file.ts";
import { readCursor, writeCursor } from "./state_file.ts";

/** Where a listener would go on. */
interface Mark {
  /** How many restarts of the server's counter it has followed in this process. */
  readonly epoch: number;
  readonly checkpoint?: Checkpoint;
  readonly anchor?: Anchor;
  /** The start while there is no checkpoint. */
  readonly since?: string;
}

/** One listener's share in a cursor. It outlives a reload. */
export interface CursorHandle {
  readonly mark: Mark;
  /** Whether the listener has moved its mark, which then beats an explicit start. */
  readonly hasMoved: boolean;
  move(mark: Mark): Promise<void>;
  leave(): void;
}

export interface CursorFiles {
  readonly stateFile: string;
  readonly dataDir: string;
}

/** The stored cursor of one resume key. It is the lowest of the marks of the listeners that share it. */
class SharedCursor {
  readonly marks = new Map<CursorHandle, Mark>();
  readonly lock: Disposable;
  stored: Mark;
  #sidePath: string;

  constructor(private stateFile: string, dataDir: string, private key: string, private event: string) {
    // A state file that is refused gets nothing put beside it.
    readCursor(stateFile, key);
    const lock = tryLock(join(`${stateFile}.owners`, key));
    if (!lock) {
      throw new BellhopError(
        `another process is using the cursor for event ${event} in ${stateFile}`,
        "Stop it, or give this one its own --state-file.",
      );
    }
    using untilRead = new DisposableStack();
    this.lock = untilRead.use(lock);
    this.#sidePath = join(dataDir, "aviso", `${key}-${sha256(resolve(stateFile)).slice(0, 8)}.json`);
    const cursor = readCursor(stateFile, key);
    const { since, anchor, checkpoint } = readSide(this.#sidePath);
    this.stored = cursor === undefined
      ? { epoch: 0, since }
      : { epoch: 0, anchor, checkpoint: checkpoint?.cursor === cursor ? checkpoint : { cursor } };
    untilRead.move();
  }

  async save(): Promise<void> {
    const marks = [...this.marks.values()];
    if (marks.length === 0) return;
    if (marks.some(({ checkpoint }) => !checkpoint)) {
      const [since] = [this.stored, ...marks].flatMap(({ since }) => since ?? [])
        .sort((left, right) => timeOf(left) - timeOf(right));
      if (since === this.stored.since || this.stored.checkpoint) return;
      await writeSide(this.#sidePath, { since });
      this.stored = { epoch: 0, since };
      return;
    }
    const { epoch, anchor, checkpoint } = marks.reduce((low, mark) => isBehind(mark, low) ? mark : low);
    // What one listener finished early says nothing of the others.
    const lowest = {
      epoch,
      anchor,
      checkpoint: marks.length > 1 ? { cursor: checkpoint!.cursor } : checkpoint!,
    };
    if (isBehind(lowest, this.stored)) return;
    const mayLower = epoch > this.stored.epoch;
    await writeCursor(this.stateFile, this.key, {
      event: this.event,
      sequence: checkpoint!.cursor,
      mayLower,
    });
    await writeSide(this.#sidePath, { anchor, checkpoint: lowest.checkpoint });
    this.stored = lowest;
  }
}

function isBehind(left: Mark, right: Mark): boolean {
  if (left.epoch !== right.epoch) return left.epoch < right.epoch;
  return (left.checkpoint?.cursor ?? -1) < (right.checkpoint?.cursor ?? -1);
}

/** The Aviso cursors that this process owns. Without `files` they last as long as it does. */
export class Cursors {
  #shared = new Map<string, SharedCursor>();
  #writes = new KeyedMutex();

  constructor(private readonly files?: CursorFiles) {}

  /** Call for every listener before any of them starts, or the first could move the cursor past the rest. */
  handleFor(key: string, event: string): CursorHandle {
    const { files } = this;
    const shared = files &&
      (this.#shared.get(key) ?? new SharedCursor(files.stateFile, files.dataDir, key, event));
    const cursorHandle = {
      mark: shared?.stored ?? { epoch: 0 },
      hasMoved: false,
      move: async (mark: Mark): Promise<void> => {
        Object.assign(cursorHandle, { mark, hasMoved: true });
        shared?.marks.set(cursorHandle, mark);
        // One write at a time: waiting for the file's lock would tie up a thread for each listener.
        if (shared) await this.#writes.take("", () => shared.save());
      },
      leave: (): void => {
        if (!shared?.marks.delete(cursorHandle) || shared.marks.size > 0) return;
        shared.lock[Symbol.dispose]();
        this.#shared.delete(key);
      },
    };
    if (shared) this.#shared.set(key, shared);
    shared?.marks.set(cursorHandle, cursorHandle.mark);
    return cursorHandle;
  }
}
