/** A priority queue that gives the item of the lowest rank first. */
export class Heap<Item> {
  // Two lists take a quarter of the memory of one list of pairs.
  #ranks: number[] = [];
  #items: Item[] = [];

  get size(): number {
    return this.#ranks.length;
  }

  /** Infinity if it is empty. */
  get lowestRank(): number {
    return this.#ranks[0] ?? Infinity;
  }

  #put(at: number, rank: number, item: Item): void {
    this.#ranks[at] = rank;
    this.#items[at] = item;
  }

  push(rank: number, item: Item): void {
    const [ranks, items] = [this.#ranks, this.#items];
    let at = ranks.length;
    for (let parent = (at - 1) >> 1; at > 0 && ranks[parent] > rank; at = parent, parent = (at - 1) >> 1) {
      this.#put(at, ranks[parent], items[parent]);
    }
    this.#put(at, rank, item);
  }

  pop(): Item | undefined {
    const [ranks, items] = [this.#ranks, this.#items];
    const [first, rank, last] = [items[0], ranks.pop()!, items.pop()!];
    if (ranks.length === 0) return first;
    let at = 0;
    for (let child = 1; child < ranks.length; at = child, child = 2 * at + 1) {
      if (child + 1 < ranks.length && ranks[child + 1] < ranks[child]) child++;
      if (ranks[child] >= rank) break;
      this.#put(at, ranks[child], items[child]);
    }
    this.#put(at, rank, last);
    return first;
  }

  retain(keeps: (item: Item) => boolean): void {
    const [ranks, items] = [this.#ranks, this.#items];
    this.clear();
    items.forEach((item, at) => keeps(item) && this.push(ranks[at], item));
  }

  clear(): void {
    this.#ranks = [];
    this.#items = [];
  }
}
