// Timers are records with a due time. Whoever holds their lease fires them.
import { type Clock, sleep } from "../util/clock.ts";
import { SECOND } from "../util/duration.ts";
import { Heap } from "../util/heap.ts";
import { Wakeup } from "../util/wakeup.ts";
import { Mirror } from "./mirror.ts";
import type { Change, Lease, Leases, Table } from "./store.ts";

export interface Timer {
  /** In milliseconds since the epoch. */
  readonly due: number;
}

export interface TimerOptions<Value> {
  /** Sets that own the same timers must name the same lease. */
  readonly lease: string;
  owns(value: Value): boolean;
  /** Fire even while the journal cannot say who holds the lease. */
  readonly firesOffline?: boolean;
  /** Called in every process. */
  onChange?(key: string, value: Value | undefined, old: Value | undefined): void;
  /** Called in one process, for each value that a timer takes. A timer stays until it is updated or deleted. */
  onDue(key: string, value: Value): void;
  /** `isOurs` or `isAboutToFire` may have changed. */
  onSettled?(): void;
}

// The wall clock may be set meanwhile.
const LONGEST_SLEEP = SECOND;

/** One owner's timers. */
export class TimerSet<Value extends Timer> {
  readonly entries = new Map<string, Value>();
  #state: "undecided" | "ours" | "theirs" = "undecided";
  #heap = new Heap<string>();
  #fired = new WeakSet<Value>();
  #alarm: { readonly at: number; cancel(): void } | undefined;
  #emptiness = new Wakeup();
  #closed = new AbortController();
  #unsubscribe: () => void;
  #leasing: Promise<void>;

  constructor(
    private readonly mirror: Mirror<Value>,
    private readonly leases: Leases,
    private readonly clock: Clock,
    private options: TimerOptions<Value>,
  ) {
    this.#unsubscribe = mirror.subscribe((key, value) => this.#note(key, value));
    // Later, so that the callbacks can use the set that they belong to.
    this.#leasing = Promise.resolve().then(() => {
      this.reassign(this.options);
      return this.#keepLease();
    });
  }

  /** This process fires them. */
  get isOurs(): boolean {
    return this.#state === "ours";
  }

  /** It is about to fire one, or to learn whether it may. */
  get isAboutToFire(): boolean {
    if (this.entries.size === 0) return false;
    return this.#state === "undecided" || (this.isOurs && this.#heap.lowestRank <= this.clock.now());
  }

  /** Takes on new options, as after a reload. */
  reassign(options: TimerOptions<Value>): void {
    this.options = options;
    for (const [key, value] of this.mirror.entries()) {
      if (options.owns(value) !== this.entries.has(key)) this.#note(key, value);
    }
    this.#emptiness.notify();
  }

  /** See `Mirror.update`. */
  update(key: string, change: Change<Value>, stop?: AbortSignal): Promise<Value | undefined> {
    return this.mirror.update(key, change, stop);
  }

  /** Resolves once `entries` shows all that is stored. Rejects while the journal is unavailable. */
  async sync(): Promise<void> {
    await this.mirror.sync();
  }

  #note(key: string, stored: Value | undefined): void {
    const value = stored && this.options.owns(stored) ? stored : undefined;
    const [old, wasEmpty] = [this.entries.get(key), this.entries.size === 0];
    if (value === old) return;
    if (value) this.entries.set(key, value);
    else this.entries.delete(key);
    if (value) this.#fired.delete(value);
    if (value && this.isOurs) this.#add(key, value);
    if (wasEmpty !== (this.entries.size === 0)) this.#emptiness.notify();
    this.options.onChange?.(key, value, old);
  }

  #add(key: string, value: Value): void {
    // The heap keeps replaced values until their time comes.
    if (this.#heap.size > 2 * this.entries.size + 64) return this.#rebuild();
    this.#heap.push(value.due, key);
    this.#arm();
  }

  #rebuild(): void {
    this.#heap.clear();
    for (const [key, value] of this.entries) if (!this.#fired.has(value)) this.#heap.push(value.due, key);
    this.#arm();
  }

  #arm(): void {
    const at = this.#heap.lowestRank;
    if (at >= (this.#alarm?.at ?? Infinity)) return;
    this.#alarm?.cancel();
    const wait = Math.min(LONGEST_SLEEP, Math.max(0, at - this.clock.now()));
    this.#alarm = { at, cancel: this.clock.after(wait, () => this.#fire()) };
  }

  #fire(): void {
    this.#alarm = undefined;
    for (const now = this.clock.now(); this.#heap.lowestRank <= now;) {
      const [due, key] = [this.#heap.lowestRank, this.#heap.pop()!];
      const value = this.entries.get(key);
      if (value?.due !== due || this.#fired.has(value)) continue;
      this.#fired.add(value);
      this.options.onDue(key, value);
    }
    this.#arm();
    this.options.onSettled?.();
  }

  #become(state: "undecided" | "ours" | "theirs"): void {
    if (state === this.#state) return;
    this.#state = state;
    this.#alarm?.cancel();
    this.#alarm = undefined;
    this.#heap.clear();
    this.#fired = new WeakSet();
    if (state === "ours") this.#rebuild();
    this.options.onSettled?.();
  }

  /** The lease is held only while there are timers, so that a run from cron can have its turn. */
  async #keepLease(): Promise<void> {
    const { signal } = this.#closed;
    while (!signal.aborted) {
      if (this.entries.size === 0) {
        this.#become("undecided");
        await this.#emptiness.wait(signal);
        continue;
      }
      const name = this.options.lease;
      let lease: Lease | undefined;
      try {
        lease = await this.leases.take(name);
        if (lease) await this.#hold(lease, name);
        else this.#become("theirs");
      } catch {
        this.#become(this.options.firesOffline ? "ours" : "theirs");
      }
      await lease?.release();
      if (this.#state !== "undecided") await sleep(this.clock, SECOND, signal);
    }
  }

  async #hold(lease: Lease, name: string): Promise<void> {
    // The last holder may have fired some that we still see.
    await this.mirror.sync();
    const ended = AbortSignal.any([this.#closed.signal, lease.lost]);
    if (!ended.aborted) this.#become("ours");
    while (!ended.aborted && this.entries.size > 0 && this.options.lease === name) {
      await this.#emptiness.wait(ended);
    }
    this.#become("undecided");
    await this.mirror.flush();
  }

  /** Fires no more, and lets another process take over. */
  async close(): Promise<void> {
    this.#closed.abort();
    await this.#leasing;
    this.#become("theirs");
    this.#unsubscribe();
    await this.mirror.flush();
  }
}

/** A table of which only an outline of each record is kept in memory. It is written through `Records`. */
export interface OutlinedTable<Value> {
  readonly name: string;
  outline(record: unknown): Value;
}

interface FollowedRecords {
  table<Value>(name: string): Pick<Table<Value>, "update" | "follow">;
}

/** Due times that survive a restart, and fire in one of several workers. A table of them is kept in memory. */
export class Timers {
  #mirrors = new Map<string, Mirror<Timer>>();

  constructor(
    private readonly records: FollowedRecords,
    private readonly leases: Leases,
    private readonly clock: Clock,
  ) {}

  #outlines<Value>({ name, outline }: OutlinedTable<Value>): Pick<Table<Value>, "update" | "follow"> {
    return {
      follow: (onChange) =>
        this.records.table(name).follow((key, record) => onChange(key, record ? outline(record) : undefined)),
      update: () => Promise.reject(new Error(`an outline of ${name} cannot be written`)),
    };
  }

  #mirror<Value>(table: string | OutlinedTable<Value>): Mirror<Value> {
    const isWhole = typeof table === "string";
    const create = (): Mirror<Value> =>
      new Mirror(isWhole ? this.records.table(table) : this.#outlines(table), this.clock);
    return (this.#mirrors as Map<string, unknown>).getOrInsertComputed(
      isWhole ? table : table.name,
      create,
    ) as Mirror<Value>;
  }

  /** The set shows what is stored from its first `sync` on. */
  open<Value extends Timer>(
    table: string | OutlinedTable<Value>,
    options: TimerOptions<Value>,
  ): TimerSet<Value> {
    return new TimerSet(this.#mirror(table), this.leases, this.clock, options);
  }

  /** Every timer in a table, whoever owns it, without a copy. Go through them before the next `await`. */
  async entries<Value extends Timer>(
    table: string | OutlinedTable<Value>,
  ): Promise<Iterable<[string, Value]>> {
    const mirror = this.#mirror(table);
    await mirror.sync();
    return mirror.entries();
  }

  async list<Value extends Timer>(table: string): Promise<[string, Value][]> {
    return [...await this.entries<Value>(table)];
  }

  async close(): Promise<void> {
    await Promise.all(this.#mirrors.values().map((mirror) => mirror.close()));
  }
}
