interface Semaphore {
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
  #semaphores = new Map<string, Semaphore>();
  /** Those with work that waits, in the order of their turns. */
  #blocked = new Set<Semaphore>();
  #free: number;

  constructor(private readonly width: number, budget = Infinity) {
    this.#free = Math.max(1, budget);
  }

  async enter(key: string, cost = 1): Promise<void> {
    const semaphore = this.#semaphores.get(key) ?? { inside: 0, held: 0, waiting: [] };
    this.#semaphores.set(key, semaphore);
    if (semaphore.waiting.length === 0 && this.#hasRoom(semaphore)) return this.#count(semaphore, 1, cost);
    this.#blocked.add(semaphore);
    await new Promise<void>((admit) => semaphore.waiting.push({ cost, admit }));
  }

  leave(key: string, cost = 1): void {
    this.#count(this.#semaphores.get(key)!, -1, -cost);
    // One that is put back is met again by this loop.
    for (const semaphore of this.#blocked) {
      if (this.#free <= 0) break;
      if (!this.#hasRoom(semaphore)) continue;
      const next = semaphore.waiting.shift()!;
      this.#count(semaphore, 1, next.cost);
      this.#blocked.delete(semaphore);
      if (semaphore.waiting.length > 0) this.#blocked.add(semaphore);
      next.admit();
    }
  }

  #hasRoom({ inside, held }: Semaphore): boolean {
    return inside < this.width && held < this.#free;
  }

  #count(semaphore: Semaphore, change: number, cost: number): void {
    semaphore.inside += change;
    semaphore.held += cost;
    this.#free -= cost;
  }
}
