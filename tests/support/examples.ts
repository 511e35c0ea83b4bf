import assert from "node:assert/strict";
import { join } from "node:path";
import { lines, type Result, ROOT } from "./bellhop.ts";
import { assertSucceeded, sequencesIn } from "./dispatch.ts";

export const example = (name: string) => join(ROOT, "examples", name);

/** The arguments that run the first-run example. */
export const FIRST_RUN = [
  "dispatch",
  example("first-run/listeners.yaml"),
  "--input",
  example("first-run/notifications.ndjson"),
];

export function assertFirstRun(result: Result): void {
  assertSucceeded(result);
  assert.deepEqual(sequencesIn(lines(result.stdout)), [2, 5]);
}

/** The command line that runs one of the project's scripts. */
export const script = (name: string, ...args: string[]) => [
  Deno.execPath(),
  "run",
  "--quiet",
  "-A",
  join(ROOT, name),
  ...args,
];
