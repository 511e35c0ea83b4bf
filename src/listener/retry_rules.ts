import { allTriggers, type Listener } from "../config/listeners.ts";
import { NO_ON_INCOMPLETE } from "../delivery/incomplete.ts";
import { isListUnchanged, listChanged, locate } from "../delivery/list_ref.ts";
import { listenerOwner, orderKeyOf, type Owner } from "../delivery/owner.ts";
import type { KindRules } from "../delivery/retry_rules.ts";
import type { Scheduler } from "../delivery/scheduler.ts";
import type { Stored } from "../delivery/stored.ts";
import type { Notification } from "../model/notification.ts";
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

  function listenerOf({ listener, event, trigger, ref }: Stored, notification: Notification): Listener {
    const named = listeners().filter((each) => each.name === listener && each.event === event);
    if (named.length === 0) {
      throw new BellhopError(`no listener ${listener} is configured`, "Give its file with --config");
    }
    // Aviso lets listeners share a name, and then only unchanged triggers or an id tell them apart.
    const found = onlyOne(named) ??
      named.find((each) => isListUnchanged(ref!, ownerOf(each).routeOf(notification).shapes())) ??
      onlyOne(named.filter((each) => allTriggers(each).some(({ settings: { id } }) => id && id === ref!.id)));
    if (found) return found;
    throw listChanged("triggers", listener, trigger);
  }

  return {
    place(stored, notification) {
      const listener = listenerOf(stored, notification);
      const owner = ownerOf(listener);
      return {
        owner,
        live: liveScheduler?.(listener),
        concurrency: listener.concurrency,
        key: orderKeyOf(listener)?.(notification),
        // A set that was parked for want of `on_incomplete` has run nothing.
        first: stored.ref!.list[0].kind === NO_ON_INCOMPLETE.settings.type
          ? 0
          : locate(stored.ref!, owner.routeOf(notification).shapes()),
      };
    },
  };
}
