import { type WindowSettings, windowSettings } from "../config/maintenance.ts";
import { windowAt } from "../probes/maintenance.ts";
import { formatDuration } from "../util/duration.ts";
import { BellhopError } from "../util/errors.ts";
import { isoTime } from "../util/time.ts";
import type { WindowStatus } from "./status.ts";

/** Each window once, and without those whose cron line `check` would refuse. */
export async function usableWindows(
  windows: readonly WindowSettings[],
  now: number,
): Promise<WindowSettings[]> {
  const usable: WindowSettings[] = [];
  for (
    const window of new Map(windows.map((each) => [JSON.stringify(windowSettings(each)), each])).values()
  ) {
    await windowAt(window, now).then(() => usable.push(window), (error) => {
      if (!(error instanceof BellhopError)) throw error;
    });
  }
  return usable;
}

export async function windowStatus(window: WindowSettings, now: number): Promise<WindowStatus> {
  const { from, until } = await windowAt(window, now);
  return {
    ...windowSettings(window),
    for: formatDuration(window.for),
    open: from <= now,
    from: isoTime(from),
    until: isoTime(until),
  };
}
