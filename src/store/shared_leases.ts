import { KeyedMutex } from "../util/keyed_mutex.ts";
import type { Lease, Leases } from "./store.ts";

/** Lets the tasks of one process hold a lease together. The last of them releases it. */
export class SharedLeases implements Leases {
  #held = new Map<string, { readonly lease: Lease; users: number }>();
  #mutex = new KeyedMutex();

  constructor(private readonly leases: Leases) {}

  take(name: string): Promise<Lease | undefined> {
    return this.#mutex.take(name, async () => {
      if (!this.#held.has(name)) {
        const lease = await this.leases.take(name);
        if (!lease) return undefined;
        this.#held.set(name, { lease, users: 0 });
      }
      const held = this.#held.get(name)!;
      if (held.users > 0 && held.lease.lost.aborted) return undefined;
      held.users++;
      return {
        lost: held.lease.lost,
        release: () =>
          this.#mutex.take(name, async () => {
            if (--held.users > 0) return;
            this.#held.delete(name);
            await held.lease.release();
          }),
      };
    });
  }
}
