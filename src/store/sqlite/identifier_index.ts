// Finds notifications by identifier. It is built behind the work, so a reader scans what it does not cover.
import type { Database } from "./database.ts";
import type { Statement } from "./executor.ts";

/** The index is ordered by segment first. So new rows go to few pages, and old ones leave from few. */
const SEGMENT = 32_768;
const SLICE_ROWS = 1000;
export const SLICE_BYTES = 1024 * 1024;

/** Equal for values that a filter takes for equal, such as 12, 12.0 and "12". */
function term(value: string): string {
  return `CASE WHEN typeof(${value}) = 'text' AND (${value} GLOB '*[^0-9.eE+-]*' OR ${value} GLOB '*[0-9]-*')
    THEN substr(${value}, 1, 64) ELSE CAST(${value} AS REAL) END`;
}

interface Extent {
  readonly count: number;
  readonly lowest: number;
  readonly highest: number;
  readonly newest: number;
  readonly bytes: number;
}

/** The first rows that `clauses` selects: at most `limit`, and fewer if they are large. */
export async function measureSlice(
  database: Database,
  [clauses, ...values]: Statement,
  limit: number,
): Promise<Extent> {
  // Sizes come from row headers, so no body is read.
  const sql = "SELECT count(*) AS count, min(sequence) AS lowest, max(sequence) AS highest, " +
    "max(time) AS newest, total(size) AS bytes " +
    `FROM (SELECT sequence, time, octet_length(body) AS size ${clauses} LIMIT ?)`;
  while (true) {
    const [extent] = await database.longRows<Extent>(sql, ...values, limit);
    if (extent.bytes <= SLICE_BYTES || extent.count === 1) return extent;
    limit = Math.ceil(extent.count / Math.max(2, extent.bytes / SLICE_BYTES));
  }
}

export class IdentifierIndex {
  /** `list` tells this table's rows from the other's. */
  constructor(
    private readonly database: Database,
    private readonly table: string,
    private readonly list: number,
  ) {}

  /** It holds the positions above `low` and up to `high`. */
  coverage(): { low: number; high: number } {
    const sql = "SELECT low, high FROM history_indexed WHERE list = ?";
    return this.database.rows<{ low: number; high: number }>(sql, this.list)[0];
  }

  /** Indexes one more slice. False if that was the last. */
  async advance(): Promise<boolean> {
    const { database, table, list } = this;
    const { high } = this.coverage();
    const above = `FROM ${table} WHERE sequence > ? ORDER BY sequence`;
    if (!database.number(`SELECT 1 ${above} LIMIT 1`, high)) return false;
    const { count, highest, bytes } = await measureSlice(database, [above, high], SLICE_ROWS);
    if (count === 0) return false;
    const value = "CASE type WHEN 'integer' THEN CAST(atom AS TEXT) WHEN 'real' THEN atom " +
      "WHEN 'text' THEN atom ELSE type END";
    const insert = `INSERT OR IGNORE INTO history_identifiers
      SELECT ?, sequence / ${SEGMENT}, substr(key, 1, 64), ${term("given")}, sequence FROM (
        SELECT sequence, key, ${value} AS given
        FROM ${table}, json_each(CASE WHEN json_valid(body) THEN body END, '$.identifier')
        WHERE sequence > ? AND sequence <= ?
      )`;
    await database.write([
      [insert, list, high, highest],
      ["UPDATE history_indexed SET high = max(high, ?) WHERE list = ?", highest, list],
    ]);
    return count === SLICE_ROWS || bytes > SLICE_BYTES / 4;
  }

  /** The highest positions in a range that may have this identifier, highest first. */
  async find(
    [key, value]: readonly [string, string],
    after: number,
    upTo: number,
    limit: number,
  ): Promise<number[]> {
    const [first, last] = [after, upTo].map((position) => Math.floor(position / SEGMENT));
    const segments = Array.from({ length: last - first + 1 }, (_, index) => first + index);
    const sql = `SELECT sequence FROM history_identifiers
      WHERE list = ? AND segment IN (SELECT value FROM json_each(?)) AND key = substr(?, 1, 64)
        AND term = (SELECT ${term("given")} FROM (SELECT ? AS given)) AND sequence > ? AND sequence <= ?
      ORDER BY segment DESC, sequence DESC LIMIT ?`;
    const values = [this.list, JSON.stringify(segments), key, value, after, upTo, limit];
    const rows = await this.database.longRows<{ sequence: number }>(sql, ...values);
    return rows.map(({ sequence }) => sequence);
  }

  /** Gives up the oldest segment, if all of it is below `position`. False if there is none such. */
  async dropOldest(position = Infinity): Promise<boolean> {
    const { database, list } = this;
    const segment = database.number("SELECT min(segment) FROM history_identifiers WHERE list = ?", list);
    if (segment === undefined || (segment + 1) * SEGMENT > position) return false;
    const last = Math.min((segment + 1) * SEGMENT - 1, this.coverage().high);
    const columns = "list, segment, key, term, sequence";
    const remove = `DELETE FROM history_identifiers WHERE (${columns}) IN (SELECT ${columns}
      FROM history_identifiers WHERE list = ? AND segment = ? AND sequence <= ? LIMIT ${4 * SLICE_ROWS})`;
    for (let removed = Infinity; removed >= 4 * SLICE_ROWS;) {
      [, removed] = await database.write([
        ["UPDATE history_indexed SET low = max(low, ?) WHERE list = ?", last, list],
        [remove, list, segment, last],
      ]);
    }
    return true;
  }

  /** Forgets the segments whose notifications are gone. */
  async prune(): Promise<void> {
    const first = this.database.number(`SELECT min(sequence) FROM ${this.table}`);
    while (await this.dropOldest(first));
  }
}
