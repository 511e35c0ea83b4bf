// deno-lint-ignore-file require-await -- SQLite answers at once, and callers expect a rejection, not a throw.
import type { Clock } from "../../util/clock.ts";
import { polledFeed } from "../polled_feed.ts";
import type { Feed, Table } from "../store.ts";
import type { Database } from "./database.ts";

export class SqliteTable<Value> implements Table<Value> {
  constructor(
    private readonly database: Database,
    private readonly kind: string,
    private readonly clock: Clock,
  ) {}

  #read(key: string): Value | undefined {
    const sql = "SELECT value FROM records WHERE kind = ? AND key = ?";
    const [row] = this.database.rows<{ value: string }>(sql, this.kind, key);
    return row && JSON.parse(row.value);
  }

  async get(key: string): Promise<Value | undefined> {
    return this.#read(key);
  }

  async update(
    key: string,
    change: (old: Value | undefined) => Value | undefined,
  ): Promise<Value | undefined> {
    const { database, kind } = this;
    // Most updates change nothing, and need no transaction.
    const seen = this.#read(key);
    if (change(seen) === seen) return seen;
    return database.write(() => {
      const value = change(this.#read(key));
      if (value === undefined) database.run("DELETE FROM records WHERE kind = ? AND key = ?", kind, key);
      else {
        const sql = "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value";
        database.run(sql, kind, key, JSON.stringify(value));
      }
      return value;
    });
  }

  async list(limit = -1): Promise<[string, Value][]> {
    const sql = "SELECT key, value FROM records WHERE kind = ? ORDER BY rowid LIMIT ?";
    return this.database.rows<{ key: string; value: string }>(sql, this.kind, limit)
      .map(({ key, value }) => [key, JSON.parse(value)]);
  }

  follow(onChange: (key: string, value: Value | undefined) => void): Promise<Feed> {
    return polledFeed(this, onChange, this.clock);
  }

  async count(): Promise<number> {
    return this.database.number("SELECT count(*) FROM records WHERE kind = ?", this.kind)!;
  }
}
