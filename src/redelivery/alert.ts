import type { LoadedConfig } from "../config/load.ts";
import { serviceKey } from "../config/services.ts";
import { BellhopError } from "../util/errors.ts";
import type { Notification } from "../model/notification.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Store } from "../store/store.ts";
import { listChanged, locate } from "../delivery/list_ref.ts";
import type { Parked, Resent } from "../delivery/parked.ts";
import { failureOf } from "../delivery/failure.ts";
import { Scheduler } from "../delivery/scheduler.ts";
import { alertOwner } from "../probes/alert_routes.ts";
import { stateTable } from "../probes/state_store.ts";
import { seriesKey, type Transition } from "../probes/transition.ts";

/** Gives a parked `on_probe` delivery one more attempt, unless events have overtaken it. */
export async function resendAlert(
  parked: Parked,
  notification: Notification,
  { journal, config, runtime }: { journal: Store; config: LoadedConfig; runtime: Runtime },
  stop: AbortSignal,
): Promise<Resent> {
  const transition = notification.payload as unknown as Transition;
  const { incident } = await stateTable(journal).get(seriesKey(transition)) ?? {};
  // A late failure would open an alert that no recovery is ever going to close.
  if (transition.transition === "failure" && incident !== transition.incident_id) return "obsolete";
  const service = config.services.find((each) => serviceKey(each) === parked.listener);
  if (!service) {
    throw new BellhopError(
      `no service ${parked.listener} is configured`,
      "Give its file with --config, and set the variables that it reads",
    );
  }
  const owner = alertOwner(new Map([[parked.listener, service]]));
  const route = owner.routeOf(notification);
  const index = locate(parked.ref!, route.shapes());
  if (index === undefined) throw listChanged("targets", parked.listener, parked.trigger);
  const scheduler = new Scheduler(owner, runtime, { stop });
  const result = await scheduler.retry(notification, index, stop).finally(() => scheduler.close());
  if (result.status === "failed") return failureOf({ route, notification }, result);
  return result.status === "done" ? "delivered" : "interrupted";
}
