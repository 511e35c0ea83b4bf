import type { HttpSettings } from "../config/http.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Store } from "../store/store.ts";
import type { History } from "../history/history.ts";
import type { Prober } from "../probes/prober.ts";
import type { RetryResult } from "../delivery/retrier.ts";
import type { DeliveryCounts } from "../status/counters.ts";
import type { Status } from "../status/status.ts";

/** What the routes need of the daemon. */
export interface Backend extends Pick<Runtime, "clock" | "log" | "health"> {
  readonly settings: HttpSettings;
  readonly reservedEvents: readonly string[];
  readonly journal: Store;
  readonly history: History;
  readonly prober: Prober;
  hasStoppedListener(): boolean;
  /** What a stop waits for, once one has begun. */
  stopping(): string | undefined;
  status(): Promise<Status>;
  deliveries(): DeliveryCounts[];
  retry(id: string): Promise<RetryResult>;
}
