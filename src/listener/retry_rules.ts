import type { Listener } from "../config/listeners.ts";
import { listChanged, locate } from "../delivery/list_ref.ts";
import { listenerOwner, orderKeyOf, type Owner } from "../delivery/owner.ts";
import type { KindRules } from "../delivery/retry_rules.ts";
import type { Scheduler } from "../delivery/scheduler.ts";
import type { Stored } from "../delivery/stored.ts";
import { BellhopError } from "../util/errors.ts";

function onlyOne<Item>(items: readonly Item[]): Item | undefined {
  return items.length === 1 ? items[0] : undefined;
}

/** Places a listener's stored deliveries. `listeners` are today's, and may change with a reload. */
export function listenerRules(
  listeners: () => readonly Listener[],
  liveScheduler?: (listener: Listener) => Scheduler | undefined,
): KindRules {
  const owners = new Map<Listener, Owner>();
  const ownerOf = (listener: Listener): Owner => owners.getOrInsertComputed(listener, listenerOwner);

  function listenerOf({ listener, event, trigger, ref }: Stored): Listener {
    const named = listeners().filter((each) => each.name === listener && each.event === event);
    if (named.length === 0) {
      throw new BellhopError(`no listener ${listener} is configured`, "Give its file with --config");
    }
    // Aviso lets listeners share a name, and then only unchanged triggers or an id tell them apart.
    const found = onlyOne(named) ??
      named.find((each) => JSON.stringify(ownerOf(each).routeOf().shapes()) === JSON.stringify(ref!.list)) ??
      onlyOne(named.filter(({ triggers }) => triggers.some(({ settings: { id } }) => id && id === ref!.id)));
    if (found) return found;
    throw listChanged("triggers", listener, trigger);
  }

  return {
    place(stored, notification) {
      const listener = listenerOf(stored);
      const owner = ownerOf(listener);
      return {
        owner,
        live: liveScheduler?.(listener),
        concurrency: listener.concurrency,
        key: orderKeyOf(listener)?.(notification),
        first: locate(stored.ref!, owner.routeOf().shapes()),
      };
    },
  };
}
