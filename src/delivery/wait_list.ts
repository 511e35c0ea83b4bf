import type { Runtime } from "../io/runtime.ts";
import type { WaitStore } from "../store/memory.ts";
import { ONE_TRY } from "../store/mirror.ts";
import type { TimerOptions, TimerSet } from "../store/timers.ts";
import { Destinations, type Trial } from "./destinations.ts";
import type { Announce } from "./outage_publisher.ts";
import type { Owner } from "./owner.ts";
import type { Delivery } from "./steps.ts";
import { WaitQueue } from "./wait_queue.ts";
import { type WaitEntry, WAITING, type Waiting, waitingId, waitingLease } from "./waiting.ts";

export interface Turn {
  readonly row: Waiting;
  readonly trial?: Trial;
}

// A row takes about a kilobyte of memory.
const MOST_ROWS = 100_000;
// While a destination may be down, we look this far for a delivery that waits behind no other.
const MOST_ROWS_IN_OUTAGE = 1000;

function least(rows: Iterable<Waiting>, rank: (row: Waiting) => number): Waiting | undefined {
  let best: Waiting | undefined;
  for (const row of rows) if (!best || rank(row) < rank(best)) best = row;
  return best;
}

/** One owner's waiting deliveries and outages. It says whose turn it is. */
export class WaitList {
  readonly timers: TimerSet<WaitEntry>;
  readonly destinations: Destinations;
  #queue = new WaitQueue((row) => this.#isDue(row));
  #running = new Map<string, Waiting>();
  /** By destination. */
  #trialsDue = new Set<string>();
  #onTrial = new Set<string>();
  /** With the id of the first trial's delivery. */
  #secondTrials = new Map<string, string>();

  /** `onChange` hears that somebody's turn may have come. */
  constructor(
    private owner: Owner,
    private readonly store: WaitStore,
    private readonly runtime: Pick<Runtime, "clock" | "log">,
    announce: Announce | undefined,
    private readonly onChange: () => void,
  ) {
    this.timers = store.timers.open(WAITING, this.#timerOptions());
    this.destinations = new Destinations(this.timers, runtime, announce);
  }

  get rows(): ReadonlyMap<string, Waiting> {
    return this.#queue.rows;
  }

  reassign(owner: Owner): void {
    this.owner = owner;
    this.timers.reassign(this.#timerOptions());
  }

  #timerOptions(): TimerOptions<WaitEntry> {
    return {
      lease: waitingLease(this.owner.id),
      owns: this.owner.owns,
      // Without a journal to ask, a repeated alert is better than none.
      firesOffline: this.owner.kind === "on_probe",
      onChange: (key, value, old) => {
        const entry = (value ?? old)!;
        if (entry.type === "delivery") this.#queue.set(key, value && entry);
        else {
          this.destinations.set(entry.destination, value && entry);
          this.#trialsDue.delete(entry.destination);
          if (!value || entry.isOver) this.#offerHeld(entry.destination);
        }
        this.onChange();
      },
      onDue: (key, entry) => {
        if (entry.type === "delivery") this.#queue.offer(key);
        else if (!entry.isOver) this.#trialsDue.add(entry.destination);
      },
      onSettled: this.onChange,
    };
  }

  #offerHeld(destination: string): void {
    for (const { id } of this.#queue.heldBy(destination)) this.#queue.offer(id);
  }

  #isDue({ id, due, heldBy }: Waiting): boolean {
    if (this.#running.has(id)) return false;
    if (heldBy === undefined) return due <= this.runtime.clock.now();
    const outage = this.destinations.outages.get(heldBy);
    const now = this.runtime.clock.now();
    // One whose time is up gets the benefit of a trial that is due.
    return !outage || (due <= now && outage.due > now && !this.#onTrial.has(heldBy));
  }

  idOf({ route, notification, first, order, row }: Delivery): string {
    return row?.id ??
      waitingId(route.kind === "on_probe" ? [route.name, first] : this.owner.id, order, notification);
  }

  /** A crash came between its row and its acknowledgement. */
  has(delivery: Delivery): boolean {
    return this.#queue.hasSequence(String(delivery.notification.sequence)) &&
      this.rows.has(this.idOf(delivery));
  }

  isBehindAnother(key: string | undefined, order: number): boolean {
    return this.#queue.isBehindAnother(key, order);
  }

  /** Whether a new delivery must stay in its source for now. `isIdle`: no other is running. */
  holdsBack(key: string | undefined, order: number, isIdle: boolean): boolean {
    const { size } = this.rows;
    if (size >= MOST_ROWS || (size > 0 && this.owner.onFailure === "stop") || this.timers.isAboutToFire) {
      return true;
    }
    // Behind a delivery that is moving, a whole backlog would turn into rows.
    if (key !== undefined && this.#running.values().some((row) => row.key === key)) return true;
    if (!this.timers.isOurs && this.owner.concurrency === 1 && this.#queue.hasDue()) return true;
    const { outages } = this.destinations;
    if (outages.size === 0) return false;
    if (!isIdle || (size >= MOST_ROWS_IN_OUTAGE && this.isBehindAnother(key, order))) return true;
    // The next trial needs a delivery.
    return outages.values().some(({ destination, isSuspected }) =>
      this.#queue.heldBy(destination).some(({ attempts }) => !isSuspected || attempts === 0)
    );
  }

  /** The delivery to run next, if this process runs them. Call `finish` with it afterwards. */
  next(): Turn | undefined {
    if (!this.timers.isOurs) return undefined;
    const row = this.#queue.take();
    const turn: Turn | undefined = row ? { row } : this.#nextTrial();
    if (turn) this.#running.set(turn.row.id, turn.row);
    if (turn?.trial) this.#onTrial.add(turn.row.heldBy!);
    return turn;
  }

  #nextTrial(): Turn | undefined {
    const candidates = (destination: string, except?: string): Iterable<Waiting> =>
      this.#queue.heldBy(destination).filter(({ id }) => id !== except && !this.#running.has(id));
    for (const [destination, tried] of this.#secondTrials) {
      this.#secondTrials.delete(destination);
      const row = least(candidates(destination, tried), ({ attempts }) => attempts);
      if (row) return { row, trial: "second" };
    }
    for (const destination of this.#trialsDue) {
      if (this.#onTrial.has(destination)) continue;
      const row = least(
        candidates(destination),
        ({ since, order, kind }) => kind === "on_probe" ? since : order,
      );
      if (row) return { row, trial: "first" };
    }
  }

  finish({ row: { id, heldBy }, trial }: Turn): void {
    this.#running.delete(id);
    this.#queue.offer(id);
    if (!trial) return;
    this.#onTrial.delete(heldBy!);
    if (trial === "first" && this.destinations.outages.get(heldBy!)?.isSuspected) {
      this.#secondTrials.set(heldBy!, id);
    }
    this.#offerHeld(heldBy!);
  }

  /** Changes a row that exists. If that is never stored, the row only comes up at another time. */
  amend(id: string, change: (row: Waiting) => Partial<Waiting>): void {
    if (!this.rows.has(id)) return;
    this.timers.update(id, (old) => old && { ...old as Waiting, ...change(old as Waiting) }, ONE_TRY).catch(
      () => {},
    );
  }

  /** Makes deliveries that wait by themselves wait for this destination, so that they go in order. */
  hold(ids: Iterable<string>, destination: string): void {
    for (const id of ids) {
      if (!this.#running.has(id)) {
        this.amend(id, ({ until, due }) => ({ heldBy: destination, due: until ?? due }));
      }
    }
  }

  /** Whether a new delivery could overtake a row that another process has just written. */
  get needsSync(): boolean {
    const { mayWait, kind, concurrency, onFailure } = this.owner;
    return mayWait &&
      (kind === "on_probe" || (this.store.isShared && (concurrency === 1 || onFailure === "stop")));
  }
}
