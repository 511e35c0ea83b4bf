import { descriptorBudget } from "../io/descriptors.ts";
import { NO_LEASE } from "../store/memory.ts";
import type { Lease, Store } from "../store/store.ts";

/** The right to send a service's alerts, which all of its alerts under one config share. */
export class AlertLeases {
  #held = new Map<string, { lease: Lease; users: number; readonly setup: object }>();

  constructor(private readonly journal: Store) {}

  /** Resolves with the way to give it up. Undefined if another process, or an earlier config, has it. */
  async take(service: string, setup: object): Promise<(() => Promise<void>) | undefined> {
    const { journal } = this;
    let held = this.#held.get(service);
    if (held && held.setup !== setup) return undefined;
    if (!held) {
      // Without a journal to ask, a repeated alert is better than none.
      const lease = await journal.leases.take(`alerts ${service}`).catch(() => NO_LEASE);
      if (!lease) return undefined;
      // A lease on a journal of our own is an open file. Past the budget, we only make sure that it is free.
      const isKept = journal.isShared || this.#held.size < descriptorBudget("alerts");
      if (!isKept) await lease.release();
      this.#held.set(service, held = { lease: isKept ? lease : NO_LEASE, users: 0, setup });
    }
    held.users++;
    return async () => {
      if (--held.users > 0) return;
      this.#held.delete(service);
      await held.lease.release();
    };
  }
}
