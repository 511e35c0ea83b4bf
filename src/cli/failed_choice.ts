// Which stored deliveries a `failed` command is about.
import type { LoadedConfig } from "../config/load.ts";
import { serviceKey } from "../config/services.ts";
import { type Parked, ParkedStore } from "../delivery/parked.ts";
import { Selection, type Stored, StoredDeliveries } from "../delivery/stored.ts";
import { parsePosition } from "../model/position.ts";
import { parseDuration } from "../util/duration.ts";
import { BellhopError, UsageError } from "../util/errors.ts";
import { didYouMean } from "../util/spelling.ts";
import { timeOf } from "../util/time.ts";
import type { Session } from "./session.ts";
import { say } from "./stderr.ts";

const NAMES_IN_HINT = 10;

function sinceFlag({ args, clock }: Session): number | undefined {
  const written = args.get("since");
  if (written === undefined) return undefined;
  const duration = parseDuration(written);
  if (duration !== undefined) return clock.now() - duration;
  // `timeOf` would also take a bare number, and February 30.
  const day = parsePosition(written.slice(0, 10));
  if (day && "date" in day && !Number.isNaN(timeOf(written))) return timeOf(written);
  throw new UsageError(
    "--since must be a duration such as 2h, or a UTC time such as 2026-06-01 or 2026-06-01T12:00:00Z",
  );
}

/** Nothing was found under this name, which is an error only if nothing goes by it. */
async function checkListener(
  name: string,
  config: LoadedConfig,
  store: ParkedStore | undefined,
): Promise<void> {
  const known = new Set([...config.listeners.map(({ name }) => name), ...config.services.map(serviceKey)]);
  if (known.has(name)) return;
  for await (const { listener } of store?.scan() ?? []) known.add(listener);
  if (known.has(name)) return;
  const names = [...known].sort();
  const more = names.length > NAMES_IN_HINT ? ` and ${names.length - NAMES_IN_HINT} more` : "";
  throw new UsageError(
    `no listener or service "${name}" is configured or has anything parked${didYouMean(name, names)}`,
    names.length > 0 ? `There are ${names.slice(0, NAMES_IN_HINT).join(", ")}${more}.` : undefined,
  );
}

/** What `--listener` and `--since` let through, in no useful order. */
export async function* filteredParked(session: Session, config: LoadedConfig): AsyncGenerator<Parked> {
  const [listener, since] = [session.args.get("listener"), sinceFlag(session)];
  const journal = await session.journal.ifAny(config);
  if (!journal) say(`There is no journal in ${session.config.findDataDir(config)}.`);
  const store = journal && new ParkedStore(journal);
  let isEmpty = true;
  for await (const parked of store?.scan({ listener, since }) ?? []) {
    isEmpty = false;
    yield parked;
  }
  if (isEmpty && listener !== undefined) await checkListener(listener, config, store);
}

export async function findStored(store: StoredDeliveries, id: string): Promise<Stored> {
  const stored = await store.get(id);
  if (stored) return stored;
  throw new BellhopError(
    `no parked delivery has the id ${id}, and no waiting one`,
    "See bellhop failed list and bellhop status",
  );
}

/** An id that is unknown is an error before anything is done. */
export async function chosen(session: Session, config: LoadedConfig): Promise<Selection> {
  const { args, args: { operands } } = session;
  const byFlags = ["all", "listener", "since"].some((flag) => args.has(flag));
  if (byFlags === operands.length > 0) {
    throw new UsageError(`${args.topic} takes either ids or --all, --listener or --since`);
  }
  if (byFlags) return Selection.of(filteredParked(session, config));
  const store = new StoredDeliveries(await session.journal.existing(config));
  return Selection.of(await Promise.all([...new Set(operands)].map((id) => findStored(store, id))));
}
