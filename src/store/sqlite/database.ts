import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { reasonOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { JournalUnavailable, type OnRefusal } from "../store.ts";
import { damageHint, openFile } from "./file.ts";

interface Write {
  work(): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** One SQLite file. The writes of one turn of the event loop share a transaction, and so one fsync. */
export class Database {
  #sqlite: DatabaseSync;
  #inode: number | null;
  #statements = new Map<string, StatementSync>();
  #queue: Write[] = [];

  constructor(readonly path: string, log: Log, private readonly onRefusal?: OnRefusal) {
    this.#sqlite = openFile(path, log);
    this.#inode = this.#inodeAtPath();
  }

  #inodeAtPath(): number | null {
    try {
      return Deno.statSync(this.path).ino;
    } catch {
      return null;
    }
  }

  #statement<Result>(sql: string, use: (statement: StatementSync) => Result): Result {
    try {
      let statement = this.#statements.get(sql);
      if (!statement) this.#statements.set(sql, statement = this.#sqlite.prepare(sql));
      return use(statement);
    } catch (error) {
      throw new JournalUnavailable(`the journal ${this.path} failed: ${reasonOf(error)}`, damageHint(error));
    }
  }

  rows<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#statement(sql, (statement) => statement.all(...values) as Row[]);
  }

  /** The first column of the first row. */
  number(sql: string, ...values: SQLInputValue[]): number | undefined {
    const [row = {}] = this.rows<Record<string, number | null>>(sql, ...values);
    return Object.values(row)[0] ?? undefined;
  }

  /** For use inside `write`. Returns how many rows changed. */
  run(sql: string, ...values: SQLInputValue[]): number {
    return this.#statement(sql, (statement) => Number(statement.run(...values).changes));
  }

  /** Resolves once what `work` did is on disk. `work` runs inside a transaction that it shares. */
  write<Result>(work: () => Result): Promise<Result> {
    if (this.#queue.length === 0) setImmediate(() => this.#commit(this.#queue.splice(0)));
    return new Promise((resolve, reject) => this.#queue.push({ work, resolve, reject }));
  }

  #commit(writes: Write[]): void {
    if (writes.length === 0) return;
    try {
      const results = this.#transaction(() => writes.map(({ work }) => work()));
      writes.forEach(({ resolve }, index) => resolve(results[index]));
    } catch (error) {
      if (error instanceof JournalUnavailable) this.onRefusal?.(error, 0);
      for (const { reject } of writes) reject(error);
    }
  }

  /** SQLite would go on writing to a file that nobody can ever open again. */
  checkFile(): void {
    if (this.#inodeAtPath() !== this.#inode) {
      throw new JournalUnavailable(`the journal ${this.path} was removed or replaced; restart bellhop`);
    }
  }

  #transaction<Result>(work: () => Result): Result {
    this.checkFile();
    this.run("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } catch (error) {
      if (this.#sqlite.isTransaction) this.run("ROLLBACK");
      throw error;
    }
  }

  close(): void {
    this.#commit(this.#queue.splice(0));
    this.#statements.clear();
    this.#sqlite.close();
  }
}
