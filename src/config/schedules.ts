import type { Env } from "../util/env.ts";
import { isObject } from "../util/json.ts";
import { type Fields, mapOf, mapping, oneOf, withDefault } from "../model/fields.ts";
import { cronEntries } from "./cron.ts";
import type { Place } from "./file.ts";
import { eventName } from "./http.ts";
import { readExpanded } from "./variables.ts";

const entries = { ...cronEntries, catch_up: withDefault(oneOf(["latest", "all", "none"]), "latest") };

export interface ScheduleSettings extends Fields<typeof entries> {
  readonly name: string;
}

export interface Schedule extends ScheduleSettings {
  readonly place: Place;
}

export const schedulesField = mapOf(mapping(entries), eventName);

export function scheduleNames(top: Place): string[] {
  const { value } = top.at("schedules");
  return Object.keys(isObject(value) ? value : {});
}

/** Joins the schedules of all the files. One in a `given` file replaces its namesake in `base`. */
export function readSchedules(base: Place[], given: Place[], hooks: string[], env: Env): Schedule[] {
  const schedules = new Map<string, Schedule>();
  for (const [index, top] of [...base, ...given].entries()) {
    const earlier = given.slice(0, Math.max(0, index - base.length)).flatMap(scheduleNames);
    for (const name of scheduleNames(top)) {
      if (hooks.includes(name)) top.at("schedules", name).report("is also the name of a hook");
      if (earlier.includes(name)) top.at("schedules", name).report("is also in an earlier file");
    }
    for (
      const [name, fields] of Object.entries(readExpanded(top.at("schedules"), schedulesField, env) ?? {})
    ) {
      schedules.set(name, { name, ...fields, place: top.at("schedules", name) });
    }
  }
  return [...schedules.values()];
}

/** Without its place, which holds the whole file. */
export function settingsOf({ name, cron, timezone, catch_up }: ScheduleSettings): ScheduleSettings {
  return { name, cron, timezone, catch_up };
}
