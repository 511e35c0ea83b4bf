import { dirname, join } from "node:path";
import { tryLock } from "../../io/durable.ts";
import type { Clock } from "../../util/clock.ts";
import { sha256 } from "../../util/hash.ts";
import type { Log } from "../../util/log.ts";
import type { Lease, Leases, OnRefusal, Records, Store } from "../store.ts";
import { Database } from "./database.ts";
import { SqliteLog } from "./log.ts";
import { SqliteTable } from "./table.ts";

/** A lock on a file, which only the end of its process can take away. */
function lockIn(directory: string, name: string): Lease | undefined {
  const lock = tryLock(join(directory, "locks", sha256(name).slice(0, 32)));
  return lock &&
    { lost: new AbortController().signal, release: () => Promise.try(() => lock[Symbol.dispose]()) };
}

/** The journal as one file on this machine. */
export class SqliteStore implements Store {
  readonly isShared = false;
  readonly log: SqliteLog;
  readonly records: Records;
  readonly leases: Leases;
  #database: Database;

  constructor(readonly location: string, clock: Clock, log: Log, onRefusal?: OnRefusal) {
    const database = this.#database = new Database(location, log, onRefusal);
    this.leases = { take: (name) => Promise.try(() => lockIn(dirname(location), name)) };
    this.records = { table: (name) => new SqliteTable(database, name, clock) };
    this.log = new SqliteLog(database, this.leases, clock, log, onRefusal);
  }

  close(): Promise<void> {
    this.log.close();
    return Promise.try(() => this.#database.close());
  }
}
