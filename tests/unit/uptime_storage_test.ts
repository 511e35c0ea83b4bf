import { JournalScene } from "../support/journal_scene.ts";
import { uptimeStorageCases } from "../support/uptime_storage_cases.ts";

Deno.test("uptime's records on SQLite", (t) => uptimeStorageCases(t, () => new JournalScene({})));
