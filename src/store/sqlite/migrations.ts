// What has been added to schema version 1. A migration only adds, so that an older bellhop can still use the file.
import type { DatabaseSync } from "node:sqlite";

/** How many of a followed table's changes are kept. A feed that is further behind reads the table again. */
const KEPT_CHANGES = 10_000;

function changeTrigger(verb: string, row: "new" | "old"): string {
  const newest = `(SELECT max(version) FROM record_changes WHERE kind = ${row}.kind)`;
  return `
    CREATE TRIGGER record_changes_${verb} AFTER ${verb} ON records
    WHEN EXISTS (SELECT 1 FROM record_changes WHERE kind = ${row}.kind) BEGIN
      INSERT INTO record_changes VALUES (${row}.kind, ${newest} + 1, ${row}.key);
      DELETE FROM record_changes WHERE kind = ${row}.kind AND version = ${newest} - ${KEPT_CHANGES};
    END;`;
}

/** Numbered from 1. Add new ones at the end, and never change one that is released. */
const MIGRATIONS: readonly string[] = [
  `CREATE TABLE record_changes (
     kind TEXT NOT NULL, version INTEGER NOT NULL, key TEXT, PRIMARY KEY (kind, version)
   ) WITHOUT ROWID;
   ${changeTrigger("insert", "new")} ${changeTrigger("update", "new")} ${changeTrigger("delete", "old")}`,

  `CREATE TABLE record_expiry (
     kind TEXT NOT NULL, key TEXT NOT NULL, expires_at INTEGER NOT NULL, PRIMARY KEY (kind, key)
   ) WITHOUT ROWID;
   CREATE INDEX record_expiry_by_time ON record_expiry (expires_at);
   CREATE TRIGGER record_expiry_update AFTER UPDATE ON records BEGIN
     DELETE FROM record_expiry WHERE kind = old.kind AND key = old.key;
   END;
   CREATE TRIGGER record_expiry_delete AFTER DELETE ON records BEGIN
     DELETE FROM record_expiry WHERE kind = old.kind AND key = old.key;
   END;`,

  `CREATE TABLE history_batches (key TEXT NOT NULL, time INTEGER NOT NULL, text TEXT NOT NULL);
   CREATE INDEX history_batches_by_key ON history_batches (key);
   CREATE TABLE history_copies (
     sequence INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT NOT NULL, number TEXT NOT NULL,
     digest TEXT NOT NULL, time INTEGER NOT NULL, body TEXT NOT NULL, UNIQUE (event, number, digest)
   );
   CREATE INDEX history_copies_by_event ON history_copies (event, sequence);
   CREATE TABLE history_identifiers (
     list INTEGER, segment INTEGER, key TEXT, term, sequence INTEGER,
     PRIMARY KEY (list, segment, key, term, sequence)
   ) WITHOUT ROWID;
   CREATE TABLE history_indexed (list INTEGER PRIMARY KEY, low INTEGER NOT NULL, high INTEGER NOT NULL);
   INSERT INTO history_indexed VALUES (0, 0, 0), (1, 0, 0);
   CREATE INDEX records_by_sequence ON records (CASE WHEN json_valid(value) THEN value ->> 'sequence' END)
     WHERE kind IN ('parked', 'waiting');`,
];

function lastApplied(sqlite: DatabaseSync): number {
  if (!sqlite.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'migrations'").get()) return 0;
  return Number(sqlite.prepare("SELECT max(number) AS last FROM migrations").get()!.last);
}

/** Applies each missing migration in a transaction of its own. After an error, close the connection. */
export function migrate(sqlite: DatabaseSync): void {
  while (lastApplied(sqlite) < MIGRATIONS.length) {
    sqlite.exec("BEGIN IMMEDIATE");
    // Another process may have been first.
    const last = lastApplied(sqlite);
    if (last < MIGRATIONS.length) {
      sqlite.exec("CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY)");
      sqlite.exec(MIGRATIONS[last]);
      sqlite.exec(`INSERT INTO migrations VALUES (${last + 1})`);
    }
    sqlite.exec("COMMIT");
  }
}
