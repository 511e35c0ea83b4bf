import type { Clock } from "../../util/clock.ts";
import type { Log } from "../../util/log.ts";
import type { RecordChange, Records, Table } from "../store.ts";
import type { Database } from "./database.ts";
import type { Statement } from "./executor.ts";
import { Feeds } from "./feed.ts";
import { SqliteTable } from "./table.ts";

// Small enough that other writes get their turn between two deletions.
const EXPIRE_ROWS = 1000;

/** Triggers remove the expiry of a record that is replaced or deleted. */
function statementsOf({ table, key, value, expiresAt }: RecordChange): Statement[] {
  if (value === undefined) return [["DELETE FROM records WHERE kind = ? AND key = ?", table, key]];
  const sql = "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value";
  const put: Statement = [sql, table, key, JSON.stringify(value)];
  if (expiresAt === undefined) return [put];
  return [put, ["INSERT INTO record_expiry VALUES (?, ?, ?)", table, key, expiresAt]];
}

export class SqliteRecords implements Records {
  #tables = new Map<string, Table<unknown>>();
  #feeds: Feeds;

  constructor(private readonly database: Database, clock: Clock, log: Log) {
    this.#feeds = new Feeds(database, clock, log);
  }

  table<Value>(name: string): Table<Value> {
    const create = (): Table<unknown> => new SqliteTable(this.database, name, this.#feeds);
    return this.#tables.getOrInsertComputed(name, create) as Table<Value>;
  }

  async write(changes: readonly RecordChange[]): Promise<void> {
    if (changes.length === 0) return;
    await this.database.write(changes.flatMap(statementsOf));
    await this.#feeds.announce(new Set(changes.map(({ table }) => table)));
  }

  largestValue(): Promise<number> {
    return Promise.resolve(Infinity);
  }

  async expire(now: number): Promise<void> {
    const due = "FROM record_expiry WHERE expires_at <= ?";
    const sql = `DELETE FROM records WHERE (kind, key) IN (SELECT kind, key ${due} LIMIT ${EXPIRE_ROWS})`;
    while (this.database.number(`SELECT 1 ${due} LIMIT 1`, now)) {
      const [removed] = await this.database.write([[sql, now]]);
      await this.#feeds.announce();
      if (removed < EXPIRE_ROWS) return;
    }
  }

  close(): Promise<void> {
    return this.#feeds.close();
  }
}
