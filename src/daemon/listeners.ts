import type { Listener } from "../config/listeners.ts";
import { bigIntAsNumber } from "../core/notification.ts";
import type { Position } from "../core/position.ts";
import type { BusyTrigger } from "../dispatch/chain.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Journal } from "../journal/journal.ts";
import { unreadableHook } from "../parked/hooks.ts";
import { TROUBLE_EVENT } from "../parked/trouble.ts";
import type { AvisoClient } from "../sources/aviso/client.ts";
import type { Cursors } from "../sources/aviso/cursors.ts";
import { resumeKey } from "../sources/aviso/resume_key.ts";
import { warnOfUnknownKeys } from "../sources/aviso/schema_warning.ts";
import { AvisoSource } from "../sources/aviso/source.ts";
import type { Source } from "../sources/source.ts";
import type { DeliveryStats } from "../status/counters.ts";
import { Station } from "./station.ts";

export interface PoolOptions {
  /** Beats every listener's own start. */
  readonly from?: Position;
  readonly once: boolean;
  /** How long to try for an Aviso listener's first stream. */
  readonly patience: number;
  readonly stats: DeliveryStats;
  onListening(listener: Listener): void;
  onFailed(listener: Listener, error: unknown): void;
}

interface Surroundings {
  readonly runtime: Runtime;
  readonly journal?: Journal;
  readonly aviso?: { readonly client: AvisoClient; readonly tlsSettings: string; readonly cursors: Cursors };
}

/** The daemon's listeners, over all its reloads. */
export class ListenerPool {
  #stations: readonly Station[] = [];
  /** Those that a reload removed, while their last attempts run. */
  #leaving = new Map<Station, Promise<void>>();
  #schemaChecks: Promise<void>[] = [];
  #surroundings: Surroundings | undefined;

  constructor(private readonly options: PoolOptions) {}

  get stations(): readonly Station[] {
    return this.#stations;
  }

  /**
   * Takes hold of the cursors that these listeners need, or throws and changes nothing. Resolves with the
   * step that puts them to work.
   */
  async prepare(
    listeners: readonly Listener[],
    surroundings: Surroundings,
  ): Promise<{ commit(): void; abandon(): Promise<void> }> {
    const { runtime, aviso } = surroundings;
    const keyOf = ({ source, event, identifiers }: Listener): string | undefined =>
      source === "aviso" ? resumeKey(aviso!.client.server.baseUrl, event, identifiers) : undefined;
    const known = this.#successions(listeners, keyOf);
    const assigned: [Station, Listener, Source?][] = [];
    const abandon = async (): Promise<void> => {
      for (const [station, listener, source] of assigned) {
        if (!known.has(listener)) station.seat?.leave();
        else if (!this.#stations.includes(station)) this.#dismiss(station);
        await source?.close?.();
      }
    };
    // A dismissed listener that is wanted again keeps its cursor from here on.
    for (const [listener, station] of known) {
      this.#leaving.delete(station);
      assigned.push([station, listener]);
    }
    try {
      for (const listener of listeners.filter((each) => !known.has(each))) {
        const key = keyOf(listener);
        const from = this.#surroundings ? undefined : this.options.from;
        const station = new Station(listener, key, from, runtime.clock);
        if (key) station.seat = aviso!.cursors.seat(key, listener.event);
        const source = key ? undefined : await this.#subscribe(station, listener, surroundings);
        assigned.push([station, listener, source]);
      }
    } catch (error) {
      await abandon();
      throw error;
    }
    const commit = (): void => {
      const stationOf = new Map(assigned.map(([station, listener]) => [listener, station]));
      const kept = new Set(stationOf.values());
      for (const station of this.#stations) if (!kept.has(station)) this.#dismiss(station);
      this.#stations = listeners.map((listener) => stationOf.get(listener)!);
      this.#surroundings = surroundings;
      for (const [station, listener, source] of assigned) {
        this.#begin(station, listener, surroundings, source);
      }
    };
    return { commit, abandon };
  }

  /** The station that each listener takes over. An Aviso cursor goes by its key, and so survives a new name. */
  #successions(
    listeners: readonly Listener[],
    keyOf: (listener: Listener) => string | undefined,
  ): Map<Listener, Station> {
    const free = new Set([...this.#stations, ...this.#leaving.keys()]);
    const successions = new Map<Listener, Station>();
    for (const needsName of [true, false]) {
      for (const listener of listeners.filter((each) => !successions.has(each))) {
        const key = keyOf(listener);
        const station = free.values().find(({ key: its, listener: { name, event } }) =>
          its === key && event === listener.event && (name === listener.name || (!needsName && key))
        );
        if (station && free.delete(station)) successions.set(listener, station);
      }
    }
    return successions;
  }

  #dismiss(station: Station): void {
    const left: Promise<void> = station.stop().then(() => {
      if (this.#leaving.get(station) === left && this.#leaving.delete(station)) station.seat?.leave();
    });
    this.#leaving.set(station, left);
  }

  #subscribe(station: Station, listener: Listener, { journal, runtime }: Surroundings): Promise<Source> {
    // A start holds until the cursor has moved from it. On a cluster, another worker may have done that.
    const isUsedUp = station.hasFinishedAny || (station.hasRun && journal!.isShared);
    const from = isUsedUp ? undefined : station.from ?? listener.from;
    const onUnreadable = unreadableHook(listener, journal!, runtime);
    return journal!.subscribe(listener, {
      concurrency: listener.concurrency,
      from,
      once: this.options.once,
      onUnreadable,
    });
  }

  #begin(station: Station, listener: Listener, surroundings: Surroundings, subscribed?: Source): void {
    const { runtime, journal, aviso } = surroundings;
    const { stats, onListening, onFailed } = this.options;
    const open = async (stop: AbortSignal): Promise<Source> => {
      if (station.seat) return this.#avisoSource(station, listener, surroundings, stop);
      if (!station.hasRun) onListening(listener);
      return subscribed ?? await this.#subscribe(station, listener, surroundings);
    };
    station.begin({
      listener,
      runtime,
      journal,
      stats,
      sourceSettings: [
        listener.name,
        listener.orderBy?.join("."),
        JSON.stringify(listener.from, bigIntAsNumber),
        station.seat && JSON.stringify(aviso!.client.server),
        station.seat && aviso!.tlsSettings,
      ],
      open,
      onFailed: (error) => onFailed(listener, error),
    });
  }

  #avisoSource(
    station: Station,
    listener: Listener,
    { runtime: { log }, aviso }: Surroundings,
    stop: AbortSignal,
  ): Source {
    const { once: finite, onListening } = this.options;
    const from = station.from ?? listener.from;
    const { client } = aviso!;
    let isAnnounced = false;
    const onConnection = (trouble: string | undefined): void => {
      station.state = trouble === undefined ? "running" : "reconnecting";
      if (trouble !== undefined) return station.noteError(trouble);
      if (isAnnounced) return;
      isAnnounced = true;
      onListening(listener);
      const checked = warnOfUnknownKeys(client, listener, log, stop);
      if (finite) this.#schemaChecks.push(checked);
    };
    // A reload during an outage must not end a listener that would have outlasted it.
    const patience = station.hasRun ? 0 : this.options.patience;
    return new AvisoSource(client, { ...listener, from, finite, patience, onConnection }, station.seat!, log);
  }

  /** Each with its listener's name. Listeners that a reload removed may still have some. */
  busyTriggers(): [string, BusyTrigger][] {
    return [...this.#stations, ...this.#leaving.keys()].flatMap((station) =>
      station.busyTriggers().map((trigger): [string, BusyTrigger] => [station.listener.name, trigger])
    );
  }

  get hasRunning(): boolean {
    return this.stations.some(({ state }) => state !== "stopped");
  }

  get hasStopped(): boolean {
    return this.stations.some(({ state }) => state === "stopped");
  }

  /** For listeners that end by themselves. Those that tell of our own trouble run again after the rest. */
  async caughtUp(stop: AbortSignal): Promise<void> {
    await this.#ended();
    for (const station of stop.aborted ? [] : this.stations) {
      const tellsOfTrouble = station.listener.event === TROUBLE_EVENT && station.state !== "stopped";
      if (tellsOfTrouble) this.#begin(station, station.listener, this.#surroundings!);
    }
    await this.#ended();
    await Promise.all(this.#schemaChecks);
  }

  async #ended(): Promise<void> {
    await Promise.all([...this.#leaving.values(), ...this.stations.map(({ ended }) => ended)]);
  }

  stop(): Promise<void> {
    for (const station of this.stations) station.stop();
    return this.#ended();
  }
}
