import type { ScheduleSettings } from "../config/schedules.ts";
import type { WindowSettings } from "../config/maintenance.ts";
import { serviceKey } from "../config/services.ts";
import { reasonOf } from "../util/errors.ts";
import { numberFrom } from "../util/json.ts";
import { sequenceToJson } from "../model/notification.ts";
import { plural, shorten } from "../util/text.ts";
import { isoTime } from "../util/time.ts";
import { VERSION } from "../model/version.ts";
import { JournalUnavailable, type Reader, type Store } from "../store/store.ts";
import { registered, type ServiceOutline } from "../store/config_registry.ts";
import { type Parked, ParkedStore } from "../delivery/parked.ts";
import { readerOwnerId } from "../delivery/owner.ts";
import { type WaitEntry, WAITING } from "../delivery/waiting.ts";
import { type Pause, pauseTable } from "../listener/pauses.ts";
import { stateTable } from "../probes/state_store.ts";
import { isReportedDown } from "../probes/machine.ts";
import { maintenanceUntil } from "../probes/maintenance.ts";
import { type Reminder, REMINDERS } from "../probes/reminder_times.ts";
import { silencedUntil, silenceTable } from "../probes/silences.ts";
import { type Series, seriesFromKey, seriesKey } from "../probes/transition.ts";
import { scheduleStatuses } from "./schedules.ts";
import type { ListenerStatus, ParkedStatus, ProbeStatus, Snapshot, Status, WaitingStatus } from "./status.ts";
import { groupProblems, type ListenerFinder, NO_GROUPS, readGroups } from "./groups.ts";
import { jobStatus } from "./jobs.ts";
import { usableWindows, windowStatus } from "./maintenance.ts";
import { NOTHING_WAITS, waitingProblems, waitingStatus } from "./waiting.ts";

interface StatusSources {
  readonly now: number;
  readonly journal: Store | undefined;
  readonly snapshots: readonly Snapshot[];
  /** Listeners to show even if no snapshot has them. */
  readonly listeners: readonly (Reader & Pick<ListenerStatus, "source">)[];
  readonly services: readonly ServiceOutline[];
  readonly maintenance?: readonly WindowSettings[];
  /** Schedules to show even if no running daemon has them. */
  readonly schedules?: readonly ScheduleSettings[];
  /** The snapshots of the other daemons that use the journal, if `snapshots` leaves them out. */
  otherSnapshots?(): readonly Snapshot[];
  samplesOf?(series: Series): readonly number[];
}

const PARKED_SHOWN = 50;
const LONGEST_REASON = 200;

export function parkedStatus(parked: Parked): ParkedStatus {
  const { id, kind, listener, trigger, event, attempts, reason, hint = null } = parked;
  const sequence = kind === "on_probe" ? null : numberFrom(parked.sequence);
  const parked_at = isoTime(parked.parkedAt);
  return { id, kind, listener, trigger, event, sequence, attempts, parked_at, reason, hint };
}

function knownListeners({ snapshots, listeners }: StatusSources): ListenerStatus[] {
  const all = snapshots.flatMap(({ listeners }) => listeners);
  const keyOf = ({ name, event }: Reader): string => JSON.stringify([name, event]);
  const seen = new Set(all.map(keyOf));
  for (const { name, event, source } of listeners) {
    if (seen.has(keyOf({ name, event }))) continue;
    seen.add(keyOf({ name, event }));
    all.push({
      name,
      event,
      source,
      state: "idle",
      cursor: null,
      lag: null,
      handled: 0,
      throughput: [],
      last_error: null,
    });
  }
  return all;
}

async function withCursorStatus(listener: ListenerStatus, journal: Store): Promise<ListenerStatus> {
  const status = listener.source === "journal" && await journal.log.cursorStatus(listener);
  return status ? { ...listener, cursor: sequenceToJson(status.cursor), lag: status.lag } : listener;
}

/** The journal knows better than a snapshot, which may be a second old or that of a daemon that has ended. */
function withPause(listener: ListenerStatus, { since }: Pause = {}): ListenerStatus {
  const unpaused = listener.state === "paused" ? "starting" : listener.state;
  return {
    ...listener,
    state: since === undefined ? unpaused : "paused",
    paused_since: isoTime(since) ?? undefined,
  };
}

function pausedProblem(listeners: readonly ListenerStatus[]): string | false {
  const [first, ...rest] = new Set(
    listeners.filter(({ state }) => state === "paused").map(({ name }) => name),
  );
  return first !== undefined &&
    `listener ${first} is paused${rest.length > 0 ? ` (and ${rest.length} more)` : ""}`;
}

/** The configured probes, and then the reported pods that are down. */
async function probeStatuses(
  { now, journal, services, samplesOf, maintenance = [] }: StatusSources,
): Promise<ProbeStatus[]> {
  const states = new Map(journal ? await stateTable(journal).list() : []);
  const isAnyKnown = services.length > 0 || states.size > 0;
  const silences = new Map(journal && isAnyKnown ? await silenceTable(journal).list() : []);
  const isAnyDown = states.values().some(({ incident }) => incident);
  const reminders = new Map(
    journal && isAnyDown ? await journal.records.table<Reminder>(REMINDERS).list() : [],
  );
  const shown = new Map<string, Series>();
  const runs = new Map<string, Pick<ProbeStatus, "running_since" | "ping_due">>();
  for (
    const { scope, name, pods, probes, jobs } of new Map(services.map((each) => [serviceKey(each), each]))
      .values()
  ) {
    for (const series of pods.flatMap((pod) => probes.map((probe) => ({ scope, name, pod, probe })))) {
      const key = seriesKey(series);
      const [state, job] = [states.get(key), jobs?.[series.probe]];
      shown.set(key, series);
      if (job || state?.startedAt !== undefined) runs.set(key, await jobStatus(state, job));
    }
  }
  for (const [key, state] of states) if (isReportedDown(state)) shown.set(key, seriesFromKey(key));
  const windowEnds = new Map<string, number | undefined>();
  for (const key of maintenance.length > 0 ? new Set(shown.values().map(serviceKey)) : []) {
    windowEnds.set(key, await maintenanceUntil(maintenance, key, now));
  }
  return [...shown].map(([key, series]): ProbeStatus => {
    const state = states.get(key);
    const window = windowEnds.get(serviceKey(series));
    const reminder = reminders.get(state?.incident ?? "")?.next;
    const isDown = state !== undefined && isReportedDown(state);
    return {
      ...series,
      state: isDown ? "unhealthy" : state?.phase ?? "unknown",
      since: isoTime(isDown ? state.reportedAt ?? state.since : state?.since),
      reason: (isDown ? state.reportedReason : state?.reason) ?? "",
      incident_id: state?.incident ?? null,
      ...reminder && { next_reminder: isoTime(reminder) },
      last_ping: isoTime(state?.pingedAt),
      ...runs.get(key),
      cert_expires_at: isoTime(state?.certExpiresAt),
      silenced_until: isoTime(
        silencedUntil({ ...silences.get(serviceKey(series)), window: window ?? 0 }, now),
      ),
      ...window && { maintenance_until: isoTime(window) },
      ...isDown && { reported: true },
      samples: (samplesOf?.(series) ?? []).map((ms) => ({ passed: ms > 0, latency_ms: Math.abs(ms) })),
    };
  });
}

function reportedProblem(unhealthy: readonly ProbeStatus[]): string | false {
  const [first, ...rest] = unhealthy.filter(({ reported }) => reported);
  if (!first) return false;
  const reason = first.reason && `: ${shorten(first.reason, LONGEST_REASON)}`;
  return `${first.pod} is reported down${reason}${rest.length > 0 ? ` (and ${rest.length} more)` : ""}`;
}

async function listenerFinder(
  sources: StatusSources,
  journal: Store,
): Promise<ListenerFinder> {
  const snapshots = [...sources.snapshots, ...sources.otherSnapshots?.() ?? []];
  const readers = [
    ...sources.listeners.filter(({ source }) => source === "journal"),
    ...await registered(journal, "readers"),
  ];
  const owners = new Set([...readers.map(readerOwnerId), ...snapshots.flatMap(({ owners = [] }) => owners)]);
  // Only a daemon can tell an Aviso listener's owner id. Where none here has run it, its name must do.
  const haveRun = new Set(snapshots.flatMap(({ listeners }) => listeners.map(({ name }) => name)));
  const byName = sources.listeners.filter(({ source, name }) => source === "aviso" && !haveRun.has(name));
  return ({ owner, listener }) => owners.has(owner) || byName.some(({ name }) => name === listener);
}

async function readWaiting(
  sources: StatusSources,
  journal: Store,
  paused: ReadonlySet<string>,
): Promise<WaitingStatus> {
  const entries = await journal.timers.list<WaitEntry>(WAITING);
  if (entries.length === 0) return NOTHING_WAITS;
  const services = new Set([...sources.services, ...await registered(journal, "services")].map(serviceKey));
  const hasListener = await listenerFinder(sources, journal);
  return waitingStatus(
    entries,
    sources.now,
    (row) => row.kind === "on_probe" ? services.has(row.listener) : hasListener(row),
    paused,
  );
}

type Stored = Pick<Status, "listeners" | "schedules" | "probes" | "parked" | "waiting" | "groups">;

async function readStored(sources: StatusSources): Promise<Stored> {
  const { journal } = sources;
  const listeners = knownListeners(sources);
  const probes = await probeStatuses(sources);
  const schedules = await scheduleStatuses(sources);
  if (!journal) {
    return {
      listeners,
      schedules,
      probes,
      parked: { count: 0, items: [] },
      waiting: NOTHING_WAITS,
      groups: NO_GROUPS,
    };
  }
  const store = new ParkedStore(journal);
  const items = (await store.list(PARKED_SHOWN)).map(parkedStatus);
  const pauses = new Map(listeners.length > 0 ? await pauseTable(journal).list() : []);
  return {
    listeners: await Promise.all(
      listeners.map((listener) => withCursorStatus(withPause(listener, pauses.get(listener.name)), journal)),
    ),
    schedules,
    probes,
    parked: { count: items.length < PARKED_SHOWN ? items.length : await store.count(), items },
    groups: await readGroups(journal, () => listenerFinder(sources, journal)),
    waiting: await readWaiting(
      sources,
      journal,
      new Set(pauses.keys().filter((name) => pauses.get(name)!.since !== undefined)),
    ),
  };
}

/** The problems that the status's other fields bear out. The rest are a daemon's own, or its journal's. */
export function evidentProblems(
  { listeners, probes, parked, waiting, groups, daemons }: Stored & Pick<Status, "daemons">,
): string[] {
  const inState = (wanted: string): number => listeners.filter(({ state }) => state === wanted).length;
  const [stopped, reconnecting] = [inState("stopped"), inState("reconnecting")];
  const unhealthy = probes.filter(({ state, silenced_until }) => state === "unhealthy" && !silenced_until);
  return [
    unhealthy.length > 0 && `${plural(unhealthy.length, "probe is", "probes are")} unhealthy`,
    reportedProblem(unhealthy),
    stopped > 0 && `${plural(stopped, "listener has", "listeners have")} stopped`,
    reconnecting > 0 && `${plural(reconnecting, "listener is", "listeners are")} reconnecting`,
    pausedProblem(listeners),
    ...waitingProblems(waiting),
    ...groupProblems(groups),
    parked.count > 0 && `${plural(parked.count, "delivery is", "deliveries are")} parked`,
    daemons.some(({ running, reload_error }) => running && reload_error) && "the last reload was refused",
  ].filter((problem) => problem !== false);
}

export async function gatherStatus(given: StatusSources): Promise<Status> {
  const sources = { ...given, maintenance: await usableWindows(given.maintenance ?? [], given.now) };
  const maintenance = await Promise.all(sources.maintenance.map((each) => windowStatus(each, given.now)));
  const { now, journal, snapshots } = sources;
  const problems: string[] = [];
  const stored = await readStored(sources).catch((error) => {
    if (!(error instanceof JournalUnavailable)) throw error;
    problems.push(reasonOf(error));
    return readStored({ ...sources, journal: undefined });
  });
  const daemons = snapshots.map(({ daemon }) => daemon);
  problems.push(
    ...evidentProblems({ ...stored, daemons }),
    ...snapshots.flatMap(({ daemon, problems = [] }) => daemon.running ? problems : []),
  );
  return {
    ok: problems.length === 0,
    problems: [...new Set(problems)],
    version: VERSION,
    time: isoTime(now),
    journal: journal?.location ?? null,
    daemons,
    hooks: snapshots.flatMap(({ hooks = [] }) => hooks),
    deliveries: snapshots.flatMap(({ deliveries }) => deliveries),
    ...stored,
    ...maintenance.length > 0 && { maintenance },
  };
}
