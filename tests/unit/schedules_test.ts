import { JournalScene } from "../support/journal_scene.ts";
import { scheduleCases } from "../support/schedule_cases.ts";

Deno.test("schedules on SQLite", (t) => scheduleCases(t, () => new JournalScene({})));
