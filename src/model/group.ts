import type { Json, JsonObject } from "../util/json.ts";

/**
 * - `complete`: it had all that `until` asks for.
 * - `wait`, `quiet`, `max`: that key closed it.
 * - `limit`: it could hold no more.
 * - `end`: the input ended.
 * - `reload`: the config no longer groups this way.
 */
export type CloseReason = "complete" | "wait" | "quiet" | "max" | "limit" | "end" | "reload";

/** What the last member of a closed group carries. */
export type Group = {
  /** The value at each path of `by`. */
  readonly key: JsonObject;
  readonly count: number;
  readonly reason: CloseReason;
  /** Those of `until.values` that never came. */
  readonly missing: Json[];
  /** The members in order, each with `event_type`, `sequence`, `identifier` and `payload`. */
  readonly items: JsonObject[];
};

export const MOST_MEMBERS = 10_000;
export const MOST_GROUP_BYTES = 8 * 1024 * 1024;
