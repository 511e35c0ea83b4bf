import type { Database } from "./database.ts";

const BLOCK = 16_384;

/** Counts what lies beyond a cursor, a block of sequences at a time. A full block is counted only once. */
export class LagCounter {
  #blocks = new Map<string, Map<number, number>>();

  constructor(private readonly database: Database) {}

  #between(event: string, after: number, last: number): number {
    const sql = "SELECT count(*) FROM notifications WHERE event = ? AND sequence > ? AND sequence <= ?";
    return this.database.number(sql, event, after, last)!;
  }

  /** `end` is the highest sequence given out. */
  async count(event: string, after: number, end: number): Promise<number> {
    const blocks = this.#blocks.getOrInsert(event, new Map());
    // Pruning starts at the oldest, so what it has reached is counted anew.
    const oldest = this.database.number("SELECT min(sequence) FROM notifications WHERE event = ?", event);
    if (oldest === undefined) return 0;
    for (const start of blocks.keys()) if (start < oldest) blocks.delete(start);
    after = Math.max(after, oldest - 1);
    let start = Math.ceil((after + 1) / BLOCK) * BLOCK;
    let count = this.#between(event, after, start);
    for (; start + BLOCK <= end; start += BLOCK) {
      const isNew = !blocks.has(start);
      count += blocks.getOrInsertComputed(start, () => this.#between(event, start, start + BLOCK));
      if (isNew) await new Promise(setImmediate);
    }
    return count + this.#between(event, start, end);
  }
}
