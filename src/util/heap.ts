/** A priority queue that gives the item of the lowest rank first. */
export class Heap<Item> {
  #nodes: { readonly rank: number; readonly item: Item }[] = [];

  get size(): number {
    return this.#nodes.length;
  }

  /** Infinity if it is empty. */
  get lowestRank(): number {
    return this.#nodes[0]?.rank ?? Infinity;
  }

  push(rank: number, item: Item): void {
    const nodes = this.#nodes;
    let at = nodes.length;
    for (; at > 0 && nodes[(at - 1) >> 1].rank > rank; at = (at - 1) >> 1) nodes[at] = nodes[(at - 1) >> 1];
    nodes[at] = { rank, item };
  }

  pop(): Item | undefined {
    const nodes = this.#nodes;
    const [first, last] = [nodes[0], nodes.pop()];
    if (!last || nodes.length === 0) return last?.item;
    let at = 0;
    for (let child = 1; child < nodes.length; at = child, child = 2 * at + 1) {
      if (child + 1 < nodes.length && nodes[child + 1].rank < nodes[child].rank) child++;
      if (nodes[child].rank >= last.rank) break;
      nodes[at] = nodes[child];
    }
    nodes[at] = last;
    return first.item;
  }

  clear(): void {
    this.#nodes = [];
  }
}
