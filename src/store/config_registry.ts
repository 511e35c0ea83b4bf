// What each config file defines, kept in the journal so that processes that load other files respect it.
import { resolve } from "../util/file_path.ts";
import type { HeartbeatSettings } from "../config/heartbeat.ts";
import type { LoadedConfig } from "../config/load.ts";
import { type WindowSettings, windowSettings } from "../config/maintenance.ts";
import type { Probe } from "../config/probes.ts";
import { statIfExists } from "../io/files.ts";
import { enrol } from "./reader_starts.ts";
import type { Reader, Store } from "./store.ts";

export interface ServiceOutline {
  readonly scope: string;
  readonly name: string;
  readonly pods: readonly string[];
  readonly probes: readonly Probe["name"][];
  /** The heartbeats that have a cron line or a `max_runtime`, by probe. */
  readonly jobs?: Readonly<Record<string, HeartbeatSettings | undefined>>;
}

interface Members {
  readers: Reader;
  services: ServiceOutline;
  maintenance: WindowSettings;
}

export function readersOf({ listeners }: Pick<LoadedConfig, "listeners">): Reader[] {
  return listeners.filter(({ source }) => source === "journal").map(({ name, event }) => ({ name, event }));
}

function jobsOf(probes: readonly Probe[]): Pick<ServiceOutline, "jobs"> {
  const jobs = probes.filter(({ heartbeat }) => heartbeat?.schedule || heartbeat?.maxRuntime);
  return jobs.length > 0
    ? { jobs: Object.fromEntries(jobs.map(({ name, heartbeat }) => [name, heartbeat])) }
    : {};
}

export function outlinesOf({ services }: Pick<LoadedConfig, "services">): ServiceOutline[] {
  return services.map(({ scope, name, pods, probes }) => (
    {
      scope,
      name,
      pods: pods.map((pod) => pod.name),
      probes: probes.map((probe) => probe.name),
      ...jobsOf(probes),
    }
  ));
}

/** Gives the config's journal listeners their cursors, and records what each of its files defines. */
export async function register(journal: Store, config: LoadedConfig): Promise<void> {
  await enrol(journal, readersOf(config));
  const record = (table: keyof Members, origin: string, members: unknown[]): Promise<unknown> =>
    journal.records.table(table).update(
      origin,
      (old) => JSON.stringify(old ?? []) === JSON.stringify(members) ? old : members,
    );
  // The workers of a cluster have one config, wherever each keeps it.
  for (const file of journal.isShared ? [undefined] : config.listFiles) {
    const isHere = ({ place }: { place?: { file: string } }): boolean => !file || place?.file === file;
    const origin = file ? resolve(file) : "cluster";
    await record("readers", origin, readersOf({ listeners: config.listeners.filter(isHere) }));
    await record("services", origin, outlinesOf({ services: config.services.filter(isHere) }));
    // With every file, so that they go once the services are run without the file that has them.
    await record("maintenance", origin, config.maintenance.map(windowSettings));
  }
}

/** What is defined by the files that still exist. */
export async function registered<Kind extends keyof Members>(
  journal: Store,
  kind: Kind,
): Promise<Members[Kind][]> {
  const exists = (file: string): boolean => {
    try {
      return statIfExists(file) !== undefined;
    } catch {
      // Another user's file, out of our sight.
      return true;
    }
  };
  const origins = await journal.records.table<Members[Kind][]>(kind).list();
  return origins.flatMap(([file, members]) => journal.isShared || exists(file) ? members : []);
}

/** Removes what is older than the retention and that no configured listener still needs, and expired records. */
export async function applyRetention(journal: Store, config: LoadedConfig, now: number): Promise<void> {
  const holders = [...readersOf(config), ...await registered(journal, "readers")];
  await journal.log.prune(now - config.journal.retention, holders);
  await journal.records.expire(now);
}
