import { journalContract } from "../support/journal_contract.ts";
import { JournalScene } from "../support/journal_scene.ts";

Deno.test("the journal's contract on SQLite", (t) => journalContract(t, () => new JournalScene({})));

Deno.test("the journal's contract on SQLite in a Worker", (t) =>
  journalContract(t, () => new JournalScene({}, { useWorker: true })));
