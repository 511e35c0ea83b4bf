import type { Config } from "../config/load.ts";
import { serviceKey } from "../config/services.ts";
import { BellhopError } from "../util/errors.ts";
import type { Notification } from "../model/notification.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Store } from "../store/store.ts";
import { listChanged, locate } from "../delivery/list_ref.ts";
import type { Parked, Resent } from "../delivery/parked.ts";
import { Delivery, targetShapes } from "../probes/delivery.ts";
import { stateTable } from "../probes/state_store.ts";
import { seriesKey, type Transition } from "../probes/transition.ts";

/** Gives a parked `on_probe` delivery one more attempt, unless events have overtaken it. */
export async function resendAlert(
  parked: Parked,
  { payload }: Notification,
  { journal, config, runtime }: { journal: Store; config: Config; runtime: Runtime },
  stop: AbortSignal,
): Promise<Resent> {
  const transition = payload as unknown as Transition;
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
  const index = locate(parked.ref!, targetShapes(service, transition));
  if (index === undefined) throw listChanged("targets", parked.listener, parked.trigger);
  const delivery = new Delivery(service, transition, index);
  const outcome = await delivery.send(runtime, stop, { attempts: 1 });
  return outcome.status === "failed" ? delivery.failure(outcome) : outcome.status;
}
