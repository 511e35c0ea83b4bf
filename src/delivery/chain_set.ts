import type { Runtime } from "../io/runtime.ts";
import { type BusyTrigger, TriggerChain } from "./chain.ts";
import type { Route } from "./owner.ts";

interface OpenChain {
  readonly chain: TriggerChain;
  /** How many deliveries are in it. */
  users: number;
}

/** An owner's open chains. One that a reload replaced stays open until its work has ended and is flushed. */
export class ChainSet {
  #current = new Map<Route, OpenChain>();
  #retired = new Set<OpenChain>();

  get(route: Route, runtime: Runtime): OpenChain {
    return this.#current.get(route) ??
      this.#current.getOrInsert(route, { chain: new TriggerChain(route, runtime), users: 0 });
  }

  retireAll(): void {
    for (const open of this.#current.values()) this.#retired.add(open);
    this.#current.clear();
  }

  #all(): OpenChain[] {
    return [...this.#retired, ...this.#current.values()];
  }

  busy(): BusyTrigger[] {
    return this.#all().flatMap(({ chain }) => chain.busy());
  }

  async flush(): Promise<void> {
    for (const open of this.#all()) {
      const isOver = this.#retired.has(open) && open.users === 0;
      await open.chain.flush();
      if (isOver && this.#retired.delete(open)) open.chain[Symbol.dispose]();
    }
  }

  close(): void {
    for (const { chain } of this.#all()) chain[Symbol.dispose]();
    this.#current.clear();
    this.#retired.clear();
  }
}
