import { parseSequence, type Sequence } from "../../model/notification.ts";
import { decodeEntry } from "../encoding.ts";
import type { NotificationList, Received, Scan } from "../history.ts";
import type { Database } from "./database.ts";
import type { Statement } from "./executor.ts";
import { IdentifierIndex, measureSlice, SLICE_BYTES } from "./identifier_index.ts";

// A write waits for at most one slice in the Worker, and a delivery for one on the main thread.
const [FIRST_SLICE, LARGEST_SLICE] = [64, 512];
const LONGEST_PATTERN = 200;

interface Row {
  readonly sequence: number;
  /** The notification's own sequence. */
  readonly number: number | string;
  readonly time: number;
  readonly body: string;
}

function receivedOf({ sequence: position, number, time, body }: Row): Received[] {
  try {
    return [{
      notification: decodeEntry(body, parseSequence(String(number))!),
      position,
      time,
      size: body.length,
    }];
  } catch {
    // Its listener tells of a damaged row.
    return [];
  }
}

function allOf(conditions: readonly (Statement | false)[]): Statement {
  const given = conditions.filter((each) => each !== false);
  return [given.map(([sql]) => sql).join(" AND "), ...given.flatMap(([, ...values]) => values)];
}

/** LIKE knows the letter case of ASCII only, so it lets every other body through. */
function containing(text: string): Statement {
  const pattern = text.slice(0, LONGEST_PATTERN).replace(/[^ -~]/g, "%");
  return ["(body LIKE ? OR length(body) < octet_length(body))", `%${pattern}%`];
}

/** The log, or the copies of Aviso's notifications, newest first. */
export class SqliteNotificationList implements NotificationList {
  readonly index: IdentifierIndex;
  #select: string;

  constructor(
    private readonly database: Database,
    private readonly table: "notifications" | "history_copies",
  ) {
    const isLog = table === "notifications";
    this.index = new IdentifierIndex(database, table, isLog ? 0 : 1);
    this.#select = `SELECT sequence, ${isLog ? "sequence AS number" : "number"}, time, body FROM ${table}`;
  }

  end(): Promise<number> {
    return Promise.try(() =>
      this.database.number("SELECT seq FROM sqlite_sequence WHERE name = ?", this.table) ?? 0
    );
  }

  find(event: string, sequence: Sequence): Promise<Received | undefined> {
    const column = this.table === "notifications" ? "sequence" : "number";
    const sql = `${this.#select} WHERE event = ? AND ${column} = ? ORDER BY +sequence DESC LIMIT 1`;
    return Promise.try(() => this.database.rows<Row>(sql, event, String(sequence)).flatMap(receivedOf)[0]);
  }

  async *scan(scan: Scan): AsyncGenerator<Received[]> {
    const { database, table } = this;
    const { event, since = -Infinity, contains } = scan;
    let upTo = Math.min(scan.upTo, await this.end());
    for (let limit = FIRST_SLICE; upTo > scan.after;) {
      const { after, positions } = await this.#candidates(scan, upTo, limit);
      const [chosen, ...values] = allOf(
        positions
          ? [["sequence IN (SELECT value FROM json_each(?))", JSON.stringify(positions)]]
          : [["sequence > ? AND sequence <= ?", after, upTo], event !== undefined && ["event = ?", event]],
      );
      const newestFirst = "ORDER BY sequence DESC";
      const slice = await measureSlice(
        database,
        [`FROM ${table} WHERE ${chosen} ${newestFirst}`, ...values],
        limit,
      );
      if (slice.count === 0) {
        upTo = after;
        continue;
      }
      if (slice.newest < since) return;
      // A second lower bound would leave SQLite to choose the wrong one.
      if (!positions) values[0] = slice.lowest - 1;
      const [where, ...bound] = allOf([
        [chosen, ...values],
        positions !== undefined && ["+sequence >= ?", slice.lowest],
        contains ? containing(contains) : false,
      ]);
      const rows = await database.longRows<Row>(`${this.#select} WHERE ${where} ${newestFirst}`, ...bound);
      yield rows.flatMap(receivedOf);
      // SQLite passes over a row far quicker than we decode one.
      const most = rows.length > slice.count / 8 ? LARGEST_SLICE : 8 * LARGEST_SLICE;
      limit = Math.ceil(Math.min(2 * limit, most, 0.9 * SLICE_BYTES * slice.count / slice.bytes));
      upTo = positions && slice.count === positions.length ? after : slice.lowest - 1;
      // Without a Worker, SQLite answers with no turn of the event loop.
      await new Promise(setImmediate);
    }
  }

  /** Where to look next: at the positions above `after`, or only at those of them that are named. */
  async #candidates(
    scan: Scan,
    upTo: number,
    limit: number,
  ): Promise<{ after: number; positions?: number[] }> {
    const named = (positions: number[], floor: number): { after: number; positions: number[] } => (
      { after: positions.length < limit ? floor : positions.at(-1)! - 1, positions }
    );
    if (scan.positions) {
      const inRange = scan.positions.values().filter((each) => each <= upTo && each > scan.after);
      return named(inRange.take(limit).toArray(), scan.after);
    }
    // An object or a list equals the text that spells it, which the index does not hold.
    const identifiers = scan.identifiers?.filter(([, value]) => !/^[[{]/.test(value)) ?? [];
    const { low, high } = this.index.coverage();
    if (identifiers.length === 0 || upTo <= low) return { after: scan.after };
    if (upTo > high) return { after: Math.max(scan.after, high) };
    const floor = Math.max(scan.after, low);
    const found = await Promise.all(identifiers.map((each) => this.index.find(each, floor, upTo, limit)));
    // It may have given way meanwhile.
    if (this.index.coverage().low !== low) return this.#candidates(scan, upTo, limit);
    // The rarest identifier reaches furthest back.
    return found.map((positions) => named(positions, floor)).reduce((best, each) =>
      each.after < best.after ? each : best
    );
  }
}
