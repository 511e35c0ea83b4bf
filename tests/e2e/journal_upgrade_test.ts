import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { ROOT, until } from "../support/bellhop.ts";
import { JOURNAL, logging, Site } from "../support/intake.ts";
import { Receiver } from "../support/receiver.ts";
import { assertOpensWhole, releasedSettings } from "../support/released_journal.ts";

function releasedSite(receiver: Receiver): Site {
  const site = new Site(releasedSettings(receiver));
  Deno.mkdirSync(site.path("data"));
  using database = new DatabaseSync(site.path(JOURNAL));
  database.exec(
    Deno.readTextFileSync(`${ROOT}/tests/fixtures/journal_8b5f353.sql`).replaceAll("/SITE", site.dir),
  );
  return site;
}

Deno.test("a journal that the released commit wrote opens whole", async () => {
  await using receiver = new Receiver();
  await using site = releasedSite(receiver);
  await assertOpensWhole(site, receiver);
});

function query(site: Site, sql: string) {
  using database = new DatabaseSync(site.path(JOURNAL));
  return database.prepare(sql).all().map((row) => Object.values(row)[0]);
}

function execute(site: Site, sql: string): void {
  using database = new DatabaseSync(site.path(JOURNAL));
  database.exec(sql);
}

const BALLAST = 8_000_000;

/** Kills the daemon at the last step of a migration, with uncommitted pages in the write-ahead log. */
async function killDuring(site: Site, migration: number): Promise<void> {
  execute(
    site,
    `CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY);
     CREATE TABLE ballast (bytes);
     CREATE VIEW endless AS WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT n FROM up;
     CREATE TRIGGER stall AFTER INSERT ON migrations WHEN new.number = ${migration} BEGIN
       INSERT INTO ballast VALUES (zeroblob(${BALLAST}));
       SELECT count(*) FROM endless;
     END`,
  );
  await using daemon = site.start(["listen"]);
  const log = `${JOURNAL}-wal`;
  await until(
    () => site.exists(log) && Deno.statSync(site.path(log)).size > BALLAST / 2,
    () => daemon.stderr,
  );
  await daemon.stop("SIGKILL");
  assert.deepEqual(query(site, "SELECT count(*) FROM migrations"), [migration - 1]);
  execute(site, "DROP TRIGGER stall; DROP VIEW endless; DROP TABLE ballast");
}

Deno.test("a kill in the middle of each migration loses nothing", async () => {
  await using fresh = new Site({ listeners: [logging("in")] });
  await fresh.succeed("listen", "--once");
  const migrations = query(fresh, "SELECT number FROM migrations ORDER BY number");
  assert.ok(migrations.length > 0);

  await using receiver = new Receiver();
  await using site = releasedSite(receiver);
  for (const migration of migrations) await killDuring(site, Number(migration));
  await assertOpensWhole(site, receiver);
  assert.deepEqual(query(site, "PRAGMA integrity_check"), ["ok"]);
  const schema = "SELECT sql FROM sqlite_schema ORDER BY name";
  assert.deepEqual(query(site, schema), query(fresh, schema));
});
