// The open groups, in one pass over their heads: there may be 100,000.
import { missingOf } from "../listener/groups/closed.ts";
import { type Head, NEVER } from "../listener/groups/head.ts";
import { asText } from "../util/json.ts";
import { isoTime } from "../util/time.ts";
import type { GroupCounts, GroupsStatus, OpenGroupStatus } from "./status.ts";

const SHOWN = 50;

export const NO_GROUPS: GroupsStatus = { count: 0, items: [], listeners: [] };

function byUrgency({ open: a }: Head, { open: b }: Head): number {
  return (a!.deadline ?? NEVER) - (b!.deadline ?? NEVER) || a!.openedAt - b!.openedAt;
}

function itemOf({ listener, label, showsPayload, open }: Head): OpenGroupStatus {
  const { count, needs, openedAt, deadline } = open!;
  const missing = missingOf(open!);
  return {
    listener,
    key: label,
    key_is_payload: showsPayload ?? false,
    count,
    lacks: needs === undefined ? null : Math.max(missing.length, needs - count),
    missing,
    opened_at: isoTime(openedAt),
    closes_at: isoTime(deadline),
  };
}

/** `isConfigured` is asked once for each owner. */
export function groupsStatus(
  heads: readonly (readonly [string, Head])[],
  isConfigured: (head: Head) => boolean,
): GroupsStatus {
  const owners = new Map<string, { -readonly [Key in keyof GroupCounts]: GroupCounts[Key] }>();
  let [first, lastShown] = [[] as Head[], undefined as Head | undefined];
  for (const [, head] of heads) {
    const { owner, listener, open, closed = [] } = head;
    if (!open && closed.length === 0) continue;
    const counts = owners.getOrInsertComputed(
      owner,
      () => ({ listener, open: 0, members: 0, closed: 0, configured: isConfigured(head) }),
    );
    counts.closed += closed.length;
    if (!open) continue;
    counts.open++;
    counts.members += open.count;
    if ((lastShown && byUrgency(head, lastShown) >= 0) || first.push(head) < 2 * SHOWN) continue;
    first = first.sort(byUrgency).slice(0, SHOWN);
    lastShown = first.at(-1);
  }
  const listeners = [...owners.values()];
  const count = listeners.reduce((sum, { open }) => sum + open, 0);
  return { count, items: first.sort(byUrgency).slice(0, SHOWN).map(itemOf), listeners };
}

/** For a caller who may see no payload. */
export function withoutPayloadKeys(groups: GroupsStatus): GroupsStatus {
  return {
    ...groups,
    items: groups.items.map((item) => item.key_is_payload ? { ...item, key: null } : item),
  };
}

/** Such as `6, 12` or `3 more`. Null unless it is a set. */
export function lackText({ lacks, missing }: OpenGroupStatus): string | null {
  return lacks === null ? null : missing.map(asText).join(", ") || `${lacks} more`;
}

export function groupProblems({ listeners }: GroupsStatus): string[] {
  const removed = new Set(listeners.filter(({ configured }) => !configured).map(({ listener }) => listener));
  return [...removed].map((name) => `${name} has undelivered groups and is no longer configured`);
}
