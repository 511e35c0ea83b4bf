import { noSuchListener, setPause } from "../../listener/pauses.ts";
import { readSnapshots } from "../../status/snapshot_files.ts";
import { printable } from "../../util/text.ts";
import { isoTime } from "../../util/time.ts";
import type { Session } from "../session.ts";

async function changePause(session: Session, since: number | undefined): Promise<number> {
  const { args: { operands: [name] }, clock } = session;
  const config = session.config.loadOutline();
  const dataDir = session.config.findDataDir(config);
  // Only its daemon knows an Aviso listener from a FILE of `listen`.
  const snapshots = dataDir === undefined ? [] : readSnapshots(dataDir, clock.now());
  const known = [...config.listeners, ...snapshots.flatMap(({ listeners }) => listeners)].map((each) =>
    each.name
  );
  const existing = await session.journal.ifAny(config);
  if (!existing && !known.includes(name)) throw noSuchListener(name, known);
  const pause = await setPause(existing ?? await session.journal.open(config), known, name, since);
  const said = session.wantsJson
    ? JSON.stringify({ listener: name, paused: since !== undefined, paused_since: isoTime(pause.since) })
    : `${name} is ${since === undefined ? "not paused" : "paused"}`;
  await session.stdout.write(`${printable(said)}\n`);
  return 0;
}

export function pause(session: Session): Promise<number> {
  return changePause(session, session.clock.now());
}

export function resume(session: Session): Promise<number> {
  return changePause(session, undefined);
}
