import { sleep } from "../../util/clock.ts";
import { DURATION_RULE, parseDuration, SECOND } from "../../util/duration.ts";
import { BellhopError, reasonOf, UsageError } from "../../util/errors.ts";
import { didYouMean } from "../../util/spelling.ts";
import { timestampOf } from "../../util/time.ts";
import type { Table } from "../../store/store.ts";
import {
  knownServices,
  setSilence,
  type Silences,
  silenceTable,
  withSilence,
} from "../../probes/silences.ts";
import { runInForeground } from "../foreground.ts";
import type { Session } from "../session.ts";
import { say } from "../stderr.ts";

// If we are killed while a command runs, its silence ends this much later.
const LEASE = 30 * SECOND;
const RENEWAL = 5 * SECOND;

async function silenceDuring(
  { clock, log }: Session,
  table: Table<Silences>,
  key: string,
  argv: string[],
): Promise<number> {
  const holder = crypto.randomUUID();
  const hold = (ms: number): Promise<unknown> =>
    table.update(key, (old) => withSilence(old, holder, clock.now() + ms, clock.now() + 1));
  const warn = (error: unknown): void => log("warn", "journal.unavailable", reasonOf(error));
  const ended = new AbortController();
  await hold(LEASE);
  const renewing = (async (): Promise<void> => {
    while (!ended.signal.aborted) {
      await sleep(clock, RENEWAL, ended.signal);
      if (!ended.signal.aborted) await hold(LEASE).catch(warn);
    }
  })();
  try {
    return await runInForeground(argv);
  } finally {
    ended.abort();
    await renewing;
    await hold(0).catch(warn);
  }
}

export async function silence(session: Session): Promise<number> {
  const { args, clock } = session;
  const named = args.operands.slice(0, args.operands.length - args.trailing.length);
  const ways = [args.has("for"), args.has("end"), args.trailing.length > 0].filter(Boolean);
  if (named.length !== 1 || ways.length !== 1) {
    throw new UsageError(
      "silence takes one service, and one of --for, --end and -- CMD",
      "See bellhop silence --help",
    );
  }
  const ms = parseDuration(args.get("for") ?? "1s");
  if (!ms) throw new UsageError(`--for ${ms === 0 ? "must be longer than 0" : DURATION_RULE}`);
  const key = named[0].includes("/") ? named[0] : `/${named[0]}`;

  const config = session.config.loadOutline();
  const journal = await session.journal.open(config);
  const known = await knownServices(journal, config.services);
  const table = silenceTable(journal);
  // The silence of a service that has been removed since can still be ended.
  if (!known.includes(key) && !(args.has("end") && await table.get(key))) {
    const suggestion = didYouMean(key, known);
    const problem = `no service ${named[0]} is known to the journal ${journal.location}${suggestion}`;
    // A typing mistake would leave the real service alerting, or silent.
    if (known.length > 0) {
      throw new BellhopError(problem, "List it under services, even if another program probes it.");
    }
    say(`warning: ${problem}`);
  }
  if (args.trailing.length > 0) return silenceDuring(session, table, key, args.trailing);
  const until = clock.now() + ms;
  await setSilence(journal, key, args.has("end") ? undefined : until, clock.now());
  const silenced_until = args.has("end") ? null : timestampOf(until);
  const said = args.has("json")
    ? JSON.stringify({ service: named[0], silenced_until })
    : `${named[0]} is ${silenced_until ? `silenced until ${silenced_until}` : "not silenced"}`;
  await session.stdout.write(`${said}\n`);
  return 0;
}
