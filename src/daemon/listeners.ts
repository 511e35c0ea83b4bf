import type { Listener } from "../config/listeners.ts";
import { bigIntAsNumber } from "../model/notification.ts";
import type { Position } from "../model/position.ts";
import type { BusyTrigger } from "../delivery/chain.ts";
import type { DeliveryObserver } from "../delivery/events.ts";
import { OWN_EVENT } from "../delivery/own_events.ts";
import { resumeKey } from "../sources/aviso/resume_key.ts";
import type { Source } from "../model/source.ts";
import { readerKey } from "../store/store.ts";
import { type Dependencies, SourceOpener, type SourceOptions } from "./source_opener.ts";
import { ListenerSupervisor } from "./supervisor.ts";

export interface PoolOptions extends SourceOptions {
  /** Beats every listener's own start. */
  readonly from?: Position;
  readonly observe: DeliveryObserver;
  /** Undefined unless the listener is paused. */
  pausedSince(name: string): number | undefined;
  onFailed(listener: Listener, error: unknown): void;
}

/** The daemon's listeners, over all its reloads. */
export class ListenerPool {
  #supervisors: readonly ListenerSupervisor[] = [];
  /** Those that a reload removed, while their last attempts run. */
  #leaving = new Map<ListenerSupervisor, Promise<void>>();
  #sources: SourceOpener;
  #dependencies: Dependencies | undefined;

  constructor(private readonly options: PoolOptions) {
    this.#sources = new SourceOpener(options);
  }

  get supervisors(): readonly ListenerSupervisor[] {
    return this.#supervisors;
  }

  /**
   * Takes hold of the cursors that these listeners need, or throws and changes nothing. Resolves with the
   * step that puts them to work.
   */
  async prepare(
    listeners: readonly Listener[],
    dependencies: Dependencies,
  ): Promise<{ commit(): void; abandon(): Promise<void> }> {
    const { runtime, aviso } = dependencies;
    const keyOf = ({ source, event, identifiers }: Listener): string | undefined =>
      source === "aviso" ? resumeKey(aviso!.client.server.baseUrl, event, identifiers) : undefined;
    const known = this.#successions(listeners, keyOf);
    const assigned: [ListenerSupervisor, Listener, Source?][] = [];
    const abandon = async (): Promise<void> => {
      for (const [supervisor, listener, source] of assigned) {
        if (!known.has(listener)) supervisor.cursorHandle?.leave();
        else if (!this.#supervisors.includes(supervisor)) this.#dismiss(supervisor);
        await source?.close?.();
      }
    };
    // A dismissed listener that is wanted again keeps its cursor from here on.
    for (const [listener, supervisor] of known) {
      this.#leaving.delete(supervisor);
      assigned.push([supervisor, listener]);
    }
    try {
      for (const listener of listeners.filter((each) => !known.has(each))) {
        const key = keyOf(listener);
        const from = this.#dependencies ? undefined : this.options.from;
        const supervisor = new ListenerSupervisor(listener, key, from, runtime.clock);
        if (key) supervisor.cursorHandle = aviso!.cursors.handleFor(key, listener.event);
        const source = key ? undefined : await this.#sources.subscribe(supervisor, listener, dependencies);
        assigned.push([supervisor, listener, source]);
      }
    } catch (error) {
      await abandon();
      throw error;
    }
    const commit = (): void => {
      const supervisorOf = new Map(assigned.map(([supervisor, listener]) => [listener, supervisor]));
      const kept = new Set(supervisorOf.values());
      for (const supervisor of this.#supervisors) if (!kept.has(supervisor)) this.#dismiss(supervisor);
      this.#supervisors = listeners.map((listener) => supervisorOf.get(listener)!);
      this.#dependencies = dependencies;
      for (const [supervisor, listener] of assigned) supervisor.listener = listener;
      for (const [supervisor, listener, source] of assigned) {
        this.#begin(supervisor, listener, dependencies, source);
      }
    };
    return { commit, abandon };
  }

  /** The supervisor that each listener takes over. An Aviso cursor goes by its key, and so survives a new name. */
  #successions(
    listeners: readonly Listener[],
    keyOf: (listener: Listener) => string | undefined,
  ): Map<Listener, ListenerSupervisor> {
    const free = new Set([...this.#supervisors, ...this.#leaving.keys()]);
    const successions = new Map<Listener, ListenerSupervisor>();
    for (const needsName of [true, false]) {
      for (const listener of listeners.filter((each) => !successions.has(each))) {
        const key = keyOf(listener);
        const supervisor = free.values().find(({ key: its, listener: { name, event } }) =>
          its === key && event === listener.event && (name === listener.name || (!needsName && key))
        );
        if (supervisor && free.delete(supervisor)) successions.set(listener, supervisor);
      }
    }
    return successions;
  }

  #dismiss(supervisor: ListenerSupervisor): void {
    const left: Promise<void> = supervisor.stop().then(() => {
      if (this.#leaving.get(supervisor) === left && this.#leaving.delete(supervisor)) {
        supervisor.cursorHandle?.leave();
      }
    });
    this.#leaving.set(supervisor, left);
  }

  #begin(
    supervisor: ListenerSupervisor,
    listener: Listener,
    dependencies: Dependencies,
    subscribed?: Source,
  ): void {
    const { runtime, journal, aviso } = dependencies;
    const { observe, once, onListening, onFailed, pausedSince } = this.options;
    const open = async (stop: AbortSignal): Promise<Source> => {
      if (supervisor.cursorHandle) return this.#sources.avisoSource(supervisor, listener, dependencies, stop);
      if (!supervisor.hasRun) onListening(listener);
      return subscribed ?? await this.#sources.subscribe(supervisor, listener, dependencies);
    };
    const ownerId = this.#ownerId(supervisor, listener);
    supervisor.begin({
      listener,
      runtime,
      journal,
      ownerId,
      once,
      observe,
      sourceSettings: [
        ownerId,
        journal,
        listener.name,
        listener.orderBy?.text,
        listener.group !== undefined,
        JSON.stringify(listener.from, bigIntAsNumber),
        supervisor.cursorHandle && JSON.stringify(aviso!.client.server),
        supervisor.cursorHandle && aviso!.tlsSettings,
      ],
      pausedSince: pausedSince(listener.name),
      hold: async (stop) => {
        await subscribed?.close?.();
        await this.#sources.markStart(supervisor, dependencies, stop);
      },
      open,
      onFailed: (error) => onFailed(listener, error),
    });
  }

  applyPauses(): void {
    for (const supervisor of this.#supervisors) {
      const { listener } = supervisor;
      if (supervisor.pausedSince === this.options.pausedSince(listener.name)) continue;
      this.#begin(supervisor, listener, this.#dependencies!);
    }
  }

  /** Aviso listeners may share a name, and even their identifiers. */
  #ownerId(supervisor: ListenerSupervisor, { name, event }: Listener): string {
    const { key } = supervisor;
    if (key === undefined) return readerKey({ name, event });
    const twins = this.#supervisors.filter((each) => each.key === key && each.listener.name === name);
    return JSON.stringify([name, event, key, twins.indexOf(supervisor)]);
  }

  /** Each with its listener's name. Listeners that a reload removed may still have some. */
  busyTriggers(): [string, BusyTrigger][] {
    return [...this.#supervisors, ...this.#leaving.keys()].flatMap((supervisor) =>
      supervisor.busyTriggers().map((trigger): [string, BusyTrigger] => [supervisor.listener.name, trigger])
    );
  }

  get hasRunning(): boolean {
    return this.supervisors.some(({ state }) => state !== "stopped");
  }

  get hasStopped(): boolean {
    return this.supervisors.some(({ state }) => state === "stopped");
  }

  /** For listeners that end by themselves. Those of the `bellhop` event run again after the rest. */
  async caughtUp(stop: AbortSignal): Promise<void> {
    await this.#ended();
    for (const supervisor of stop.aborted ? [] : this.supervisors) {
      const takesOwnEvents = supervisor.listener.event === OWN_EVENT && supervisor.state !== "stopped";
      if (takesOwnEvents) this.#begin(supervisor, supervisor.listener, this.#dependencies!);
    }
    await this.#ended();
    await this.#sources.schemasChecked();
  }

  async #ended(): Promise<void> {
    await Promise.all([...this.#leaving.values(), ...this.supervisors.map(({ ended }) => ended)]);
  }

  stop(): Promise<void> {
    for (const supervisor of this.supervisors) supervisor.stop();
    return this.#ended();
  }
}
