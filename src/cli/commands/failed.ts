import type { LoadedConfig } from "../../config/load.ts";
import { sleep } from "../../util/clock.ts";
import { BellhopError, UsageError } from "../../util/errors.ts";
import { NO_LIMITS, parseJson } from "../../util/json.ts";
import { notificationJson } from "../../model/notification.ts";
import { plural, printable, printableLines, shorten } from "../../util/text.ts";
import { timestampOf } from "../../util/time.ts";
import { type Parked, ParkedStore } from "../../delivery/parked.ts";
import { Retrier, type RetryResult } from "../../redelivery/retrier.ts";
import { parkedStatus } from "../../status/gather.ts";
import type { Session } from "../session.ts";
import { say } from "../stderr.ts";
import { table } from "../table.ts";

const DROPS_AT_ONCE = 256;

const OUTCOMES: Partial<Record<RetryResult["outcome"], string>> = {
  obsolete: "dropped unsent, since its incident is over",
  unknown: "not found",
};

async function allParked(session: Session, config: LoadedConfig): Promise<Parked[]> {
  const journal = await session.journal.ifAny(config);
  if (!journal) say(`There is no journal in ${session.config.findDataDir(config)}.`);
  return journal ? new ParkedStore(journal).list() : [];
}

/** The ids on the command line, oldest first. One that is unknown is an error before anything is done. */
async function chosenIds(session: Session, config: LoadedConfig): Promise<string[]> {
  const { args, args: { operands } } = session;
  const hasIds = operands.length > 0;
  if (args.has("all") === hasIds) throw new UsageError(`${args.topic} takes either ids or --all`);
  if (args.has("all")) return (await allParked(session, config)).map(({ id }) => id);
  const store = new ParkedStore(await session.journal.existing(config));
  const chosen = await Promise.all([...new Set(operands)].map((id) => find(store, id)));
  return chosen.sort((a, b) => a.parkedAt - b.parkedAt).map(({ id }) => id);
}

async function find(store: ParkedStore, id: string): Promise<Parked> {
  const parked = await store.get(id);
  if (parked) return parked;
  throw new BellhopError(`no parked delivery has the id ${id}`, "See bellhop failed list");
}

function row({ id, parkedAt, listener, trigger, reason }: Parked): string[] {
  return [id, timestampOf(parkedAt), listener, trigger, shorten(reason, 100)];
}

export async function failedList(session: Session): Promise<number> {
  const { stdout } = session;
  const all = await allParked(session, session.config.loadOutline());
  if (session.wantsJson) {
    for (const parked of all) await stdout.write(`${printable(JSON.stringify(parkedStatus(parked)))}\n`);
  } else if (all.length === 0) await stdout.write("Nothing is parked.\n");
  else await stdout.write(table([["ID", "PARKED", "LISTENER", "TRIGGER", "REASON"], ...all.map(row)]));
  return 0;
}

export async function failedShow(session: Session): Promise<number> {
  const store = new ParkedStore(await session.journal.existing(session.config.loadOutline()));
  const parked = await find(store, session.args.operands[0]);
  const stored = await store.notificationOf(parked);
  const notification = stored ? parseJson(notificationJson(stored), NO_LIMITS) : null;
  const json = JSON.stringify({ ...parkedStatus(parked), notification }, null, session.wantsJson ? 0 : 2);
  await session.stdout.write(`${printableLines(json)}\n`);
  return 0;
}

export async function failedRetry(session: Session): Promise<number> {
  const config = session.config.load([], { outline: true });
  const ids = await chosenIds(session, config);
  let settled = 0;
  if (ids.length > 0) {
    const retrier = new Retrier(await session.journal.existing(config), config, session.runtime(config));
    for await (const { id, outcome, reason } of retrier.retry(ids, session.stopOnSignal())) {
      if (outcome === "delivered" || outcome === "obsolete") settled++;
      // Standard output belongs to echo triggers.
      say(`${id}: ${OUTCOMES[outcome] ?? outcome}${reason ? `: ${reason}` : ""}`);
    }
  }
  say(`${settled} of ${plural(ids.length, "parked delivery", "parked deliveries")} settled`);
  return settled === ids.length ? 0 : 1;
}

export async function failedDrop(session: Session): Promise<number> {
  const config = session.config.loadOutline();
  const ids = await chosenIds(session, config);
  // A removal takes several writes, and one that is cut short leaves its payload behind.
  const stop = session.stopOnSignal();
  let dropped = 0;
  while (dropped < ids.length && !stop.aborted) {
    const store = new ParkedStore(await session.journal.existing(config));
    const batch = ids.slice(dropped, dropped + DROPS_AT_ONCE);
    await Promise.all(batch.map((id) => store.remove(id)));
    dropped += batch.length;
    // SQLite answers without a turn of the event loop, in which a signal is heard.
    await sleep(session.clock, 0, stop);
  }
  say(`${plural(dropped, "parked delivery", "parked deliveries")} dropped`);
  return dropped === ids.length ? 0 : 1;
}
