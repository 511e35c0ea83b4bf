// deno-lint-ignore-file require-await -- SQLite answers at once, and callers expect a rejection, not a throw.
import type { Clock } from "../../util/clock.ts";
import { BellhopError } from "../../util/errors.ts";
import { SECOND } from "../../util/duration.ts";
import type { Log } from "../../util/log.ts";
import type { Position } from "../../model/position.ts";
import { type Source, withoutCursor } from "../../model/source.ts";
import { encodeEntry } from "../encoding.ts";
import {
  type CursorStatus,
  type Entry,
  journalFull,
  JournalUnavailable,
  type Leases,
  type NotificationLog,
  type OnRefusal,
  type Reader,
  type ReadOptions,
} from "../store.ts";
import type { Database } from "./database.ts";
import { LagCounter } from "./lag.ts";
import { LogReader } from "./log_reader.ts";
import { SqliteSource, storedCheckpoint } from "./source.ts";

// Small enough that requests get their turn between two deletions.
const PRUNE_ROWS = 1000;

export class SqliteLog implements NotificationLog {
  #database: Database;
  #notifications: LogReader;
  #lag: LagCounter;
  #full: { at: number; error: JournalUnavailable } | undefined;
  #maxSize = Infinity;
  /** Measured once for each transaction that appends. */
  #usedBytes: number | undefined;

  constructor(
    database: Database,
    private readonly leases: Leases,
    private readonly clock: Clock,
    private readonly log: Log,
    private readonly onRefusal?: OnRefusal,
  ) {
    this.#database = database;
    this.#lag = new LagCounter(database);
    this.#notifications = new LogReader(database, clock);
  }

  async limitSize(maxSize: number): Promise<void> {
    this.#maxSize = maxSize;
  }

  async checkRoom(bytes: number): Promise<void> {
    this.#database.checkFile();
    if (this.#measure() + bytes > this.#maxSize) throw this.#fullError();
  }

  async append(entries: readonly Entry[], { own = false } = {}): Promise<void> {
    const bodies = entries.map(encodeEntry);
    const bytes = bodies.reduce((sum, body) => sum + Buffer.byteLength(body), 0);
    this.#usedBytes = undefined;
    const stored = this.#database.write(() => {
      if (!this.#reserve(bytes) && !own) return entries.every((entry) => this.#isRepeat(entry));
      const sql = "INSERT INTO notifications (event, time, repeat_key, body) VALUES (?, ?, ?, ?)";
      entries.forEach((entry, index) => {
        if (this.#isRepeat(entry)) return;
        this.#database.run(sql, entry.event_type, this.clock.now(), entry.repeatKey ?? null, bodies[index]);
      });
      return true;
    });
    try {
      if (!await stored) throw this.#fullError();
    } catch (error) {
      if (error instanceof JournalUnavailable) this.onRefusal?.(error, bytes);
      throw error;
    }
    for (const { event_type } of entries) this.#notifications.announce(event_type);
  }

  #measure(): number {
    const pragma = (name: string): number => this.#database.number(`PRAGMA ${name}`)!;
    return (pragma("page_count") - pragma("freelist_count")) * pragma("page_size");
  }

  #reserve(bytes: number): boolean {
    const wanted = (this.#usedBytes ??= this.#measure()) + bytes;
    if (wanted <= this.#maxSize) this.#usedBytes = wanted;
    return wanted <= this.#maxSize;
  }

  /** Adding up the parked deliveries takes too long to do it for each refusal. */
  #fullError(): JournalUnavailable {
    const at = this.clock.elapsed();
    if (!this.#full || at - this.#full.at > 5 * SECOND) {
      const sql = "SELECT total(octet_length(value)) FROM records WHERE kind IN ('parked', 'parked-bodies')";
      this.#full = { at, error: journalFull(this.#database.number(sql)! / this.#measure()) };
    }
    return this.#full.error;
  }

  #isRepeat({ repeatKey }: Entry): boolean {
    const sql = "SELECT 1 FROM notifications WHERE repeat_key = ?";
    return repeatKey !== undefined && this.#database.number(sql, repeatKey) !== undefined;
  }

  async enrol(readers: readonly Reader[]): Promise<void> {
    const fresh = readers.filter((reader) => !storedCheckpoint(this.#database, reader));
    if (fresh.length === 0) return;
    await this.#database.write(() => {
      for (const { name, event } of fresh) {
        const sql = "INSERT OR IGNORE INTO cursors VALUES (?, ?, ?, NULL)";
        this.#database.run(sql, name, event, this.#notifications.end());
      }
    });
  }

  async subscribe(reader: Reader, options: ReadOptions): Promise<Source> {
    const claim = await this.leases.take(JSON.stringify(["cursor", reader.name, reader.event]));
    if (!claim) {
      throw new BellhopError(
        `another process is using the cursor of listener ${reader.name} in ${this.#database.path}`,
        "Stop it, or give this listener another name.",
      );
    }
    const { clock, log } = this;
    try {
      await this.enrol([reader]);
      return new SqliteSource(
        { database: this.#database, notifications: this.#notifications, clock, log },
        reader,
        options,
        claim,
      );
    } catch (error) {
      await claim.release();
      throw error;
    }
  }

  history(event: string, from: Position, until?: Position): Source {
    const notifications = this.#notifications;
    return {
      async *read(stop) {
        const [after, end] = [notifications.startOf(event, from), notifications.endOf(event, until)];
        for await (const batch of notifications.read(event, after, end, stop)) yield batch.map(withoutCursor);
      },
    };
  }

  async cursorStatus(reader: Reader): Promise<CursorStatus | undefined> {
    const checkpoint = storedCheckpoint(this.#database, reader);
    if (!checkpoint) return undefined;
    const { cursor, ahead } = checkpoint;
    const unread = await this.#lag.count(
      reader.event,
      Number(ahead?.upTo ?? cursor),
      this.#notifications.end(),
    );
    return { cursor, lag: unread + (ahead?.except.length ?? 0) };
  }

  async prune(time: number, holders: readonly Reader[]): Promise<void> {
    const database = this.#database;
    const nextEvent = (after: string): string | undefined =>
      database.rows<{ event: string }>(
        "SELECT event FROM notifications WHERE event > ? ORDER BY event LIMIT 1",
        after,
      )[0]?.event;
    for (let event = nextEvent(""); event !== undefined; event = nextEvent(event)) {
      const holding = holders.filter((holder) => holder.event === event);
      while (await this.#pruneOldest(event, time, holding) === PRUNE_ROWS);
    }
  }

  async #pruneOldest(event: string, time: number, holders: Reader[]): Promise<number> {
    const database = this.#database;
    const oldest = "FROM notifications WHERE event = ? AND sequence <= ? ORDER BY sequence LIMIT";
    const finished = (): number =>
      holders.reduce(
        (low, each) => Math.min(low, Number(storedCheckpoint(database, each)?.cursor ?? low)),
        Infinity,
      );
    const oldestTime = database.number(`SELECT time ${oldest} 1`, event, finished());
    if (oldestTime === undefined || oldestTime >= time) return 0;
    const sql =
      `DELETE FROM notifications WHERE time < ? AND sequence IN (SELECT sequence ${oldest} ${PRUNE_ROWS})`;
    return database.write(() => database.run(sql, time, event, finished()));
  }

  close(): void {
    this.#notifications.close();
  }
}
