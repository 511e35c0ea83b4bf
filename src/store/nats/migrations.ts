import { BellhopError } from "../../util/errors.ts";
import type { Link } from "./cluster.ts";
import { readRow, sweep } from "./rows.ts";
import { keySubject, swap } from "./swap.ts";

/**
 * Brings the layout from one version to the next. It may be cut short, run again, and run in several workers
 * at once, one of which may be done and at work already. So it writes only with `swap`, and copies before it
 * deletes.
 */
export type Migration = (link: Link) => Promise<void>;

/** The first leads from layout 1 to 2. Only ever add to the end. */
export const MIGRATIONS: readonly Migration[] = [];

/** Runs the steps that the recorded layout lacks, and records each as it ends. No record means layout 1. */
export async function migrate(link: Link, migrations: readonly Migration[]): Promise<void> {
  // A row's key has two tokens, so this is in no table.
  const subject = keySubject(link, "tables", "layout");
  const newest = migrations.length + 1;
  while (true) {
    const record = await readRow(link, subject);
    const version = Number(record?.string() ?? 1);
    if (version === newest) return;
    if (version > newest) {
      throw new BellhopError(
        `the journal ${link.stream} on NATS has layout ${version}, and this bellhop knows only up to ${newest}`,
        "A newer bellhop has written it. Upgrade this one.",
      );
    }
    const step = migrations[version - 1];
    if (!step) {
      throw new BellhopError(
        `the key layout of the NATS bucket ${link.stream}_tables does not hold a layout's number`,
        "Another program has changed it. Put its last value back.",
      );
    }
    await step(link);
    const isRecorded = await swap(link, subject, String(version + 1), record?.seq ?? 0);
    if (isRecorded && record) await sweep(link, subject, record.seq);
  }
}
