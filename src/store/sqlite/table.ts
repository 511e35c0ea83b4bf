import type { SQLInputValue } from "node:sqlite";
import type { Feed, KeyRange, Table } from "../store.ts";
import type { Database } from "./database.ts";
import type { Statement } from "./executor.ts";
import type { Feeds } from "./feed.ts";

// A read of more rows than this is a long one.
const SHORT_READ = 256;

interface Row {
  readonly key: string;
  readonly value: string;
}

interface Update<Value> {
  change(old: Value | undefined): Value | undefined;
  resolve(value: Value | undefined): void;
  reject(error: unknown): void;
}

function parse<Value>(text: string | undefined): Value | undefined {
  return text === undefined ? undefined : JSON.parse(text);
}

export class SqliteTable<Value> implements Table<Value> {
  /** For each key that is being written, the updates that wait for that. */
  #waiting = new Map<string, Update<Value>[]>();

  constructor(
    private readonly database: Database,
    private readonly kind: string,
    private readonly feeds: Feeds,
  ) {}

  #text(key: string): string | undefined {
    const sql = "SELECT value FROM records WHERE kind = ? AND key = ?";
    return this.database.rows<Row>(sql, this.kind, key)[0]?.value;
  }

  get(key: string): Promise<Value | undefined> {
    return Promise.try(() => parse<Value>(this.#text(key)));
  }

  update(key: string, change: Update<Value>["change"]): Promise<Value | undefined> {
    return new Promise((resolve, reject) => {
      // Most updates change nothing, and need not wait for a write.
      const seen = parse<Value>(this.#text(key));
      if (change(seen) === seen) return resolve(seen);
      const isFirst = !this.#waiting.has(key);
      this.#waiting.getOrInsert(key, []).push({ change, resolve, reject });
      if (isFirst) this.#drain(key);
    });
  }

  /** Updates that wait for one key share a compare-and-set. Each with its own, they would fail one another. */
  async #drain(key: string): Promise<void> {
    for (const waiting = this.#waiting.get(key)!; waiting.length > 0;) {
      const updates = waiting.splice(0);
      try {
        while (!await this.#apply(key, updates));
      } catch (error) {
        for (const { reject } of updates) reject(error);
      }
    }
    this.#waiting.delete(key);
  }

  /** False if another write came between. */
  async #apply(key: string, updates: Update<Value>[]): Promise<boolean> {
    const stored = this.#text(key);
    let text = stored;
    let isChanged = false;
    const answers = updates.map(({ change, resolve, reject }) => {
      try {
        const old = parse<Value>(text);
        const value = change(old);
        if (value !== old) [text, isChanged] = [JSON.stringify(value), true];
        return () => resolve(value);
      } catch (error) {
        return () => reject(error);
      }
    });
    if (isChanged && (stored ?? text) !== undefined) {
      const [changed] = await this.database.write([this.#compareAndSet(key, stored, text)]);
      if (changed === 0) return false;
      await this.feeds.announce([this.kind]);
    }
    for (const answer of answers) answer();
    return true;
  }

  #compareAndSet(key: string, old: string | undefined, text: string | undefined): Statement {
    const { kind } = this;
    if (old === undefined) {
      return ["INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO NOTHING", kind, key, text!];
    }
    const unchanged = "WHERE kind = ? AND key = ? AND value = ?";
    if (text === undefined) return [`DELETE FROM records ${unchanged}`, kind, key, old];
    return [`UPDATE records SET value = ? ${unchanged}`, text, kind, key, old];
  }

  /** A short result does not wait behind a write in the executor. */
  async #select(clauses: string, values: SQLInputValue[], limit = Infinity): Promise<[string, Value][]> {
    const { database, kind } = this;
    const sql = `SELECT key, value FROM records WHERE kind = ? ${clauses} LIMIT ?`;
    let rows = database.rows<Row>(sql, kind, ...values, Math.min(limit, SHORT_READ + 1));
    if (rows.length > SHORT_READ) {
      rows = await database.longRows(sql, kind, ...values, limit === Infinity ? -1 : limit);
    }
    return rows.map(({ key, value }) => [key, JSON.parse(value)]);
  }

  list(limit?: number): Promise<[string, Value][]> {
    return this.#select("ORDER BY rowid", [], limit);
  }

  scan({ from = "", to, descending, limit }: KeyRange = {}): Promise<[string, Value][]> {
    const order = `ORDER BY key ${descending ? "DESC" : "ASC"}`;
    return to === undefined
      ? this.#select(`AND key >= ? ${order}`, [from], limit)
      : this.#select(`AND key >= ? AND key < ? ${order}`, [from, to], limit);
  }

  follow(onChange: (key: string, value: Value | undefined) => void): Promise<Feed> {
    return this.feeds.open(this.kind, (key, text) => onChange(key, parse(text)));
  }

  async count(): Promise<number> {
    const { database, kind } = this;
    const all = "FROM records WHERE kind = ?";
    const count = database.number(`SELECT count(*) FROM (SELECT 1 ${all} LIMIT ${SHORT_READ + 1})`, kind)!;
    return count <= SHORT_READ ? count : (await database.longNumber(`SELECT count(*) ${all}`, kind))!;
  }
}
