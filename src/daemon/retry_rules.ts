import type { Listener } from "../config/listeners.ts";
import type { LoadedConfig } from "../config/load.ts";
import type { RetryRules } from "../delivery/retry_rules.ts";
import type { Scheduler } from "../delivery/scheduler.ts";
import { listenerRules } from "../listener/retry_rules.ts";
import { AlertRules } from "../probes/retry_rules.ts";
import type { Store } from "../store/store.ts";
import type { Clock } from "../util/clock.ts";
import { BellhopError } from "../util/errors.ts";

/** Today's config, and the schedulers that this process runs for it. */
interface Present {
  config(): Pick<LoadedConfig, "listeners" | "services">;
  listenerScheduler?(listener: Listener): Scheduler | undefined;
  alertScheduler?(): Scheduler | undefined;
}

/** The rules for every kind of delivery, for one run of retries or drops. */
export function retryRules(journal: Store, clock: Clock, present: Present): RetryRules {
  return {
    trigger: listenerRules(() => present.config().listeners, present.listenerScheduler),
    on_probe: new AlertRules(journal, clock, () => present.config().services, present.alertScheduler),
    unreadable: {
      place(): never {
        throw new BellhopError("it is not a notification, and can only be dropped");
      },
    },
  };
}
