import type { Listener } from "../config/listeners.ts";
import type { Config } from "../config/load.ts";
import type { Runtime } from "../io/runtime.ts";
import type { ListenerHooks } from "../listener/listener.ts";
import type { Session } from "./session.ts";

/** The `park` hook for a command that runs once. The journal is opened only if something fails. */
export function parkingFor(
  session: Session,
  config: Config,
  listener: Listener,
  runtime: Runtime,
  onParked: () => void,
): ListenerHooks["park"] {
  if (listener.onFailure !== "park") return undefined;
  return async (notification, failure) => {
    if (session.stdoutClosed) throw failure;
    const { Trouble, triggerFailure } = await import("../delivery/parking.ts");
    const trouble = new Trouble(await session.journal(config), runtime);
    await trouble.park(notification, triggerFailure(listener, failure));
    onParked();
  };
}
