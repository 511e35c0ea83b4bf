// Prints the journal of `fillJournal` as SQL. Run with BELLHOP_BIN set to a release's main.ts. Needs sqlite3.
import { assertSucceeded } from "./dispatch.ts";
import { JOURNAL, Site } from "./intake.ts";
import { Receiver } from "./receiver.ts";
import { fillJournal, releasedSettings } from "./released_journal.ts";

await using receiver = new Receiver();
await using site = new Site(releasedSettings(receiver));
await fillJournal(site, receiver);
const pragmas = ["journal_mode", "application_id", "user_version"].map((name) =>
  `"SELECT 'PRAGMA ${name} = ' || ${name} || ';' FROM pragma_${name}"`
);
const dump = await site.shell(`sqlite3 ${JOURNAL} .dump ${pragmas.join(" ")}`);
assertSucceeded(dump);
console.log("-- Made by: BELLHOP_BIN=RELEASE/main.ts deno run -A tests/support/dump_released_journal.ts");
console.log("-- /SITE stands for the directory that it ran in.");
console.log(dump.stdout.replaceAll(site.dir, "/SITE").trimEnd());
