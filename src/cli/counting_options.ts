import type { LoadedConfig } from "../config/load.ts";
import type { ListenerOptions } from "../listener/listener.ts";
import { BellhopError } from "../util/errors.ts";
import type { Session } from "./session.ts";

/** The options of a listener that runs once, and counts its work. The journal is opened only to park. */
export function countingOptions(
  session: Session,
  config: LoadedConfig,
  stop: AbortSignal,
  counts: { done: number; parked: number },
): ListenerOptions {
  return {
    stop,
    async park(notification, failure): Promise<string> {
      if (session.stdoutClosed) throw new BellhopError(failure.reason);
      const { parkDelivery } = await import("../delivery/parking.ts");
      return parkDelivery(await session.journal.open(config), session.clock, notification, failure);
    },
    observe({ type }): void {
      if (type === "done" || type === "parked") counts[type]++;
    },
  };
}
