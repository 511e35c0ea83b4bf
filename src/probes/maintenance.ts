import type { WindowSettings } from "../config/maintenance.ts";
import { servicePattern } from "../model/service_pattern.ts";
import { calendarOf } from "./calendar.ts";

const matchers = new WeakMap<WindowSettings, ((key: string) => boolean)[]>();

/** `key` is a service's `scope/name`. */
export function covers(window: WindowSettings, key: string): boolean {
  return matchers.getOrInsertComputed(window, ({ services }) => services.map(servicePattern))
    .some((matches) => matches(key));
}

/** When the window that is open ends, or else the next one begins and ends. */
export async function windowAt(
  window: WindowSettings,
  now: number,
): Promise<{ from: number; until: number }> {
  const calendar = await calendarOf(window);
  const last = calendar.last(now);
  const from = now < last + window.for ? last : calendar.next(now);
  return { from, until: from + window.for };
}

/** Undefined if none of the service's windows is open. */
export async function maintenanceUntil(
  windows: readonly WindowSettings[],
  key: string,
  now: number,
): Promise<number | undefined> {
  const ends: number[] = [];
  for (const window of windows.filter((each) => covers(each, key))) {
    const { from, until } = await windowAt(window, now);
    if (from <= now) ends.push(until);
  }
  return ends.length > 0 ? Math.max(...ends) : undefined;
}
