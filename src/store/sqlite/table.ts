import type { SQLInputValue } from "node:sqlite";
import type { Feed, KeyRange, Table } from "../store.ts";
import { type Change, type Snapshot, UpdateQueue } from "../update_queue.ts";
import type { Database } from "./database.ts";
import type { Statement } from "./executor.ts";
import type { Feeds } from "./feed.ts";

// A read of more rows than this is a long one.
const SHORT_READ = 256;

interface Row {
  readonly key: string;
  readonly value: string;
}

function parse<Value>(text: string | undefined): Value | undefined {
  return text === undefined ? undefined : JSON.parse(text);
}

export class SqliteTable<Value> implements Table<Value> {
  #updates = new UpdateQueue<Value>((key) => this.#snapshot(key), parse);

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

  update(key: string, change: Change<Value>): Promise<Value | undefined> {
    return Promise.try(() => {
      // Most updates change nothing, and need not wait for a write.
      const seen = parse<Value>(this.#text(key));
      return change(seen) === seen ? seen : this.#updates.update(key, change);
    });
  }

  #snapshot(key: string): Snapshot<Value> {
    const text = this.#text(key);
    const replace = async (next: string | undefined): Promise<boolean> => {
      const [changed] = await this.database.write([this.#compareAndSet(key, text, next)]);
      if (changed > 0) await this.feeds.announce([this.kind]);
      return changed > 0;
    };
    return { text, encode: JSON.stringify, replace };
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
