import type { Lease, Store } from "../store/store.ts";
import { waitingDeliveries } from "./stored.ts";
import { type Outage, outageKey, type WaitEntry, WAITING, type Waiting, waitingLease } from "./waiting.ts";

/** Acts on waiting deliveries from outside the scheduler that owns them, which may be in another process. */
export class WaitControl {
  #leases = new Map<string, Promise<Lease | undefined>>();

  constructor(private readonly journal: Store) {}

  /** False if a scheduler runs this owner's waiting deliveries. Otherwise none will until `close`. */
  async takeOver(owner: string): Promise<boolean> {
    const take = (): Promise<Lease | undefined> => this.journal.leases.take(waitingLease(owner));
    const lease = await this.#leases.getOrInsertComputed(owner, take);
    return lease !== undefined && !lease.lost.aborted;
  }

  async #entries(): Promise<WaitEntry[]> {
    return (await this.journal.timers.list<WaitEntry>(WAITING)).map(([, entry]) => entry);
  }

  /** The first of the deliveries that it waits behind. */
  async ahead({ kind, owner, key, order }: Waiting): Promise<Waiting | undefined> {
    if (key === undefined) return undefined;
    return (await waitingDeliveries(this.journal))
      // Alerts change their owner whenever a service is added.
      .filter((each) => each.kind === kind && (kind === "on_probe" || each.owner === owner))
      .filter((each) => each.key === key && each.order < order)
      .sort((a, b) => a.order - b.order)[0];
  }

  /** Makes it due, and the next trial of its destination too. */
  async hurry({ id, heldBy, listener, trigger }: Waiting): Promise<void> {
    const table = this.journal.records.table<WaitEntry>(WAITING);
    const isItsOutage = (entry: WaitEntry): entry is Outage =>
      entry.type === "outage" &&
      (entry.destination === heldBy || (entry.listener === listener && entry.trigger === trigger));
    // A held delivery goes with the trial, and its own `due` is the end of its period.
    await table.update(id, (old) => old && !(old as Waiting).heldBy ? { ...old, due: 0 } : old);
    for (const { destination } of (await this.#entries()).filter(isItsOutage)) {
      await table.update(outageKey(destination), (old) => old && { ...old, due: 0 });
    }
  }

  async close(): Promise<void> {
    for (const taken of this.#leases.values()) await (await taken.catch(() => undefined))?.release();
    this.#leases.clear();
  }
}
