interface Gate {
  inside: number;
  /** The part of the budget that it holds. */
  held: number;
  readonly waiting: { readonly cost: number; admit(): void }[];
}

/**
 * Bounds the work under way: to `width` for each key, and to `budget` in all.
 * A key may hold only as much as it leaves free, so that one whose work hangs holds up no other.
 * Within a key it is first come, first served, and keys take turns.
 */
export class KeyedSemaphore {
  #gates = new Map<string, Gate>();
  /** Those with work that waits, in the order of their turns. */
  #blocked = new Set<Gate>();
  #free: number;

  constructor(private readonly width: number, budget = Infinity) {
    this.#free = Math.max(1, budget);
  }

  async enter(key: string, cost = 1): Promise<void> {
    const gate = this.#gates.get(key) ?? { inside: 0, held: 0, waiting: [] };
    this.#gates.set(key, gate);
    if (gate.waiting.length === 0 && this.#hasRoom(gate)) return this.#count(gate, 1, cost);
    this.#blocked.add(gate);
    await new Promise<void>((admit) => gate.waiting.push({ cost, admit }));
  }

  leave(key: string, cost = 1): void {
    this.#count(this.#gates.get(key)!, -1, -cost);
    // One that is put back is met again by this loop.
    for (const gate of this.#blocked) {
      if (this.#free <= 0) break;
      if (!this.#hasRoom(gate)) continue;
      const next = gate.waiting.shift()!;
      this.#count(gate, 1, next.cost);
      this.#blocked.delete(gate);
      if (gate.waiting.length > 0) this.#blocked.add(gate);
      next.admit();
    }
  }

  #hasRoom({ inside, held }: Gate): boolean {
    return inside < this.width && held < this.#free;
  }

  #count(gate: Gate, change: number, cost: number): void {
    gate.inside += change;
    gate.held += cost;
    this.#free -= cost;
  }
}
