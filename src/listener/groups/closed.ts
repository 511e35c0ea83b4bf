import {
  type Notification,
  notificationItem,
  notificationValue,
  parseNotificationPath,
  parseSequence,
} from "../../model/notification.ts";
import { decodeEntry } from "../../store/encoding.ts";
import { type Json, NO_LIMITS, parseJson } from "../../util/json.ts";
import type { Chain, ClosedGroup, Member } from "./head.ts";
import { isIncomplete, survivors } from "./machine.ts";

export function missingOf({ missing = "[]" }: Chain): Json[] {
  return parseJson(missing, NO_LIMITS) as Json[];
}

/** Its last member, with the key `group`. */
export function notificationOf(closed: ClosedGroup, members: readonly Member[]): Notification {
  const all = survivors(members).map(({ body, sequence }) => decodeEntry(body, parseSequence(sequence)!));
  const last = all.at(-1)!;
  const key = Object.fromEntries(
    members.at(-1)!.by.map((path) => [path, notificationValue(last, parseNotificationPath(path)!) ?? null]),
  );
  const { count, reason } = closed;
  const group = { key, count, reason, missing: missingOf(closed), items: all.map(notificationItem) };
  return { ...last, group, ...isIncomplete(closed) && { isIncomplete: true } };
}
