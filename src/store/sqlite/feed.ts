import { type Clock, sleep } from "../../util/clock.ts";
import { reasonOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { type Feed, JournalUnavailable } from "../store.ts";
import type { Database } from "./database.ts";

// How soon we see what another process wrote.
const POLL_INTERVAL = 100;
const PAGE_ROWS = 512;

type OnChange = (key: string, text: string | undefined) => void;

interface Change {
  readonly version: number;
  readonly key: string;
  readonly value: string | null;
}

/** Follows one table through `record_changes`, which triggers fill whichever process writes. */
class SqliteFeed implements Feed {
  #version: number | undefined;
  #keys = new Set<string>();
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;
  #closed = new AbortController();

  constructor(
    private readonly database: Database,
    private readonly kind: string,
    private readonly onChange: OnChange,
    private readonly onClose: () => void,
  ) {}

  /** The writes of one commit all call this, and share one look. */
  sync(): Promise<void> {
    if (this.#next) return this.#next;
    const next = this.#next = this.#running.then(() => {
      this.#next = undefined;
      return this.#catchUp();
    });
    this.#running = next.catch(() => {});
    return next;
  }

  async #catchUp(): Promise<void> {
    const sql = "SELECT version, key, value FROM record_changes LEFT JOIN records USING (kind, key) " +
      `WHERE kind = ? AND version > ? ORDER BY version LIMIT ${PAGE_ROWS}`;
    while (!this.#closed.signal.aborted) {
      const version = this.#version ??= await this.#readAll();
      const changes = this.database.rows<Change>(sql, this.kind, version);
      if (changes.length === 0) return;
      if (changes[0].version !== version + 1) {
        this.#version = undefined;
        continue;
      }
      for (const [key, text] of new Map(changes.map(({ key, value }) => [key, value]))) this.#tell(key, text);
      this.#version = changes.at(-1)!.version;
      if (changes.length < PAGE_ROWS) return;
      await new Promise(setImmediate);
    }
  }

  /** Gives the version from which to go on. */
  async #readAll(): Promise<number> {
    const { database, kind } = this;
    const version = database.number("SELECT max(version) FROM record_changes WHERE kind = ?", kind)!;
    const sql =
      `SELECT rowid, key, value FROM records WHERE kind = ? AND rowid > ? ORDER BY rowid LIMIT ${PAGE_ROWS}`;
    const gone = new Set(this.#keys);
    // A page at a time, or the whole table would be in memory as text too.
    for (let after = 0;; await new Promise(setImmediate)) {
      const rows = database.rows<{ rowid: number; key: string; value: string }>(sql, kind, after);
      for (const { key, value } of rows) {
        gone.delete(key);
        this.#tell(key, value);
      }
      if (rows.length < PAGE_ROWS) break;
      after = rows.at(-1)!.rowid;
    }
    for (const key of gone) this.#tell(key, null);
    return version;
  }

  #tell(key: string, text: string | null): void {
    if (this.#closed.signal.aborted) return;
    if (text !== null) this.#keys.add(key);
    else if (!this.#keys.delete(key)) return;
    this.onChange(key, text ?? undefined);
  }

  /** The next poll makes up for a look that failed. */
  async syncIfAvailable(): Promise<void> {
    await this.sync().catch((error) => {
      if (!(error instanceof JournalUnavailable)) throw error;
    });
  }

  async poll(clock: Clock): Promise<void> {
    while (!this.#closed.signal.aborted) {
      await sleep(clock, POLL_INTERVAL, this.#closed.signal);
      await this.syncIfAvailable();
    }
  }

  async close(): Promise<void> {
    this.#closed.abort();
    this.onClose();
    await this.#running;
  }
}

/** The open feeds of one database. */
export class Feeds {
  #byKind = new Map<string, Set<SqliteFeed>>();

  constructor(
    private readonly database: Database,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  async open(kind: string, onChange: OnChange): Promise<Feed> {
    await this.#recordChanges(kind);
    const feeds = this.#byKind.getOrInsert(kind, new Set());
    // One damaged value must not hide the others, nor fail another's write.
    const tell: OnChange = (key, text) => {
      try {
        onChange(key, text);
      } catch (error) {
        this.log("error", "journal.record.skipped", `a record of ${kind} was skipped: ${reasonOf(error)}`);
      }
    };
    const feed: SqliteFeed = new SqliteFeed(this.database, kind, tell, () => feeds.delete(feed));
    feeds.add(feed);
    try {
      await feed.sync();
    } catch (error) {
      await feed.close();
      throw error;
    }
    feed.poll(this.clock);
    return feed;
  }

  /** The triggers leave out a table that has no row in `record_changes`, so only followed tables pay. */
  async #recordChanges(kind: string): Promise<void> {
    const known = "SELECT 1 FROM record_changes WHERE kind = ? LIMIT 1";
    if (this.database.number(known, kind)) return;
    const sql = `INSERT INTO record_changes SELECT ?, 0, NULL WHERE NOT EXISTS (${known})`;
    await this.database.write([[sql, kind, kind]]);
  }

  /** Resolves once the feeds of these tables have told of what is committed. */
  async announce(kinds: Iterable<string> = this.#byKind.keys()): Promise<void> {
    for (const kind of kinds) for (const feed of this.#byKind.get(kind) ?? []) await feed.syncIfAvailable();
  }

  async close(): Promise<void> {
    for (const feeds of this.#byKind.values()) for (const feed of feeds) await feed.close();
  }
}
