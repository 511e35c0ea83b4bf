import { systemClock, waitAtMost } from "../util/clock.ts";
import { MINUTE, SECOND } from "../util/duration.ts";
import { BellhopError, reasonOf } from "../util/errors.ts";
import type { Health } from "../model/health.ts";
import { printable, printableBlock, utf8 } from "../util/text.ts";
import { LineQueue } from "../io/line_queue.ts";

const FLUSH_TIME = 2 * SECOND;

let showsProgress = false;
let queue: LineQueue | undefined;
let onDropped: ((lines: number) => void) | undefined;

function write(text: string): void {
  if (queue) return queue.add(text);
  let bytes = utf8(showsProgress ? `\r\x1b[K${text}` : text);
  showsProgress = false;
  try {
    while (bytes.length > 0) bytes = bytes.subarray(Deno.stderr.writeSync(bytes));
  } catch {
    // With nowhere to complain to, the deliveries still matter.
    onDropped?.(1);
  }
}

/** For the daemon, which must not wait for whoever reads its log. Other commands wait, and lose no line. */
export function dropLinesWhenBlocked(health: Health): void {
  onDropped = (lines) => {
    health.droppedLogLines += lines;
    health.raise("stderr", "log lines were dropped, since standard error did not take them", MINUTE);
  };
  // A file has no reader to wait for, and written at once it keeps the last lines before a crash.
  if (!process.getBuiltinModule("node:fs").fstatSync(2).isFile()) {
    queue = new LineQueue(Deno.stderr, onDropped);
  }
}

/** Gives queued lines a moment to go out before the process exits. */
export async function flushStderr(): Promise<void> {
  if (queue) await waitAtMost(systemClock, FLUSH_TIME, queue.drained());
}

/** Writes one line that is already safe for a terminal. */
export function writeLine(line: string): void {
  write(`${line}\n`);
}

/** Writes one status line. It may hold a publisher's text. */
export function say(line: string): void {
  writeLine(printable(line));
}

/** Shows a line that the next thing written replaces. For terminals. */
export function showProgress(line: string): void {
  write(line);
  showsProgress = line !== "";
}

/** Writes an error after `prefix`, then its hint and the notes. */
export function sayError(prefix: string, error: unknown, ...notes: string[]): void {
  const hint = error instanceof BellhopError && error.hint ? [`Hint: ${error.hint}`] : [];
  const lines = [`${printable(prefix)}: ${reasonOf(error)}`, ...hint, ...notes];
  writeLine(printableBlock(lines.join("\n")));
}
