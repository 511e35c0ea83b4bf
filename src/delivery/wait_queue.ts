import { Heap } from "../util/heap.ts";
import type { Waiting } from "./waiting.ts";

/** The deliveries with one key. */
interface Line {
  /** Their ids, by order. Several targets of one alert have the same. */
  readonly byOrder: Map<number, Set<string>>;
  readonly orders: Heap<number>;
}

/** Indexes one owner's waiting deliveries, and says which of them may go next. */
export class WaitQueue {
  readonly rows = new Map<string, Waiting>();
  #lines = new Map<string, Line>();
  #held = new Map<string, Set<Waiting>>();
  #sequences = new Map<string, number>();
  #ready = new Heap<string>();
  #isReady = new Set<string>();

  /** `isDue` tells whether a delivery that waits behind no other may start. */
  constructor(private readonly isDue: (row: Waiting) => boolean) {}

  set(id: string, row: Waiting | undefined): void {
    const old = this.rows.get(id);
    if (old?.heldBy !== undefined) this.#held.get(old.heldBy)!.delete(old);
    if (row?.heldBy !== undefined) this.#held.getOrInsert(row.heldBy, new Set()).add(row);
    if (row) this.rows.set(id, row);
    else this.rows.delete(id);
    const hasMoved = !row || !old || row.key !== old.key;
    if (old && hasMoved) this.#leave(old);
    if (row && hasMoved) this.#join(row);
    this.offer(id);
    if (this.rows.size > 0) return;
    // Only the process that fires the timers takes from these.
    this.#ready.clear();
    this.#isReady.clear();
  }

  #join({ id, key, order, sequence }: Waiting): void {
    this.#sequences.set(sequence, (this.#sequences.get(sequence) ?? 0) + 1);
    if (key === undefined) return;
    const line = this.#lines.getOrInsertComputed(key, () => ({ byOrder: new Map(), orders: new Heap() }));
    if (!line.byOrder.has(order)) line.orders.push(order, order);
    line.byOrder.getOrInsert(order, new Set()).add(id);
  }

  #leave({ id, key, order, sequence }: Waiting): void {
    const left = this.#sequences.get(sequence)! - 1;
    if (left > 0) this.#sequences.set(sequence, left);
    else this.#sequences.delete(sequence);
    if (key === undefined) return;
    const { byOrder, orders } = this.#lines.get(key)!;
    byOrder.get(order)!.delete(id);
    while (byOrder.get(orders.lowestRank)?.size === 0) byOrder.delete(orders.pop()!);
    if (orders.size === 0) this.#lines.delete(key);
    for (const next of byOrder.get(orders.lowestRank) ?? []) this.offer(next);
  }

  hasSequence(sequence: string): boolean {
    return this.#sequences.has(sequence);
  }

  isBehindAnother(key: string | undefined, order: number): boolean {
    return key !== undefined && (this.#lines.get(key)?.orders.lowestRank ?? Infinity) < order;
  }

  /** Those that wait out this destination's outage, and behind no other. */
  heldBy(destination: string): IteratorObject<Waiting, undefined> {
    return (this.#held.get(destination) ?? new Set<Waiting>()).values()
      .filter(({ key, order }) => !this.isBehindAnother(key, order));
  }

  #mayStart(row: Waiting | undefined): row is Waiting {
    return row !== undefined && !this.isBehindAnother(row.key, row.order) && this.isDue(row);
  }

  /** Call when a delivery may have become due. */
  offer(id: string): void {
    const row = this.rows.get(id);
    if (this.#isReady.has(id) || !this.#mayStart(row)) return;
    this.#isReady.add(id);
    this.#ready.push(row.order, id);
  }

  /** The oldest of those that were offered and may still start. */
  take(): Waiting | undefined {
    for (let id = this.#ready.pop(); id !== undefined; id = this.#ready.pop()) {
      this.#isReady.delete(id);
      const row = this.rows.get(id);
      if (this.#mayStart(row)) return row;
    }
  }

  /** Looks at every one, since in a process that does not fire the timers none is offered. */
  hasDue(): boolean {
    return this.rows.values().some((row) => this.#mayStart(row));
  }
}
