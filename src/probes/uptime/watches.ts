// When each series was watched. A row is a day of one set of series, and all who watch that set add to it.
import { DAY, MINUTE, SECOND } from "../../util/duration.ts";
import type { Store, Table } from "../../store/store.ts";
import { seriesOf, type Subject } from "../subject.ts";
import { KEPT, seriesId, shortId } from "./keys.ts";
import { intersection, type Span, startsIn, union } from "../../util/spans.ts";

// These two keep a row well below the largest that NATS stores.
const IDS_IN_A_LIST = 20_000;
const SPANS_IN_A_DAY = 10_000;

// A write is due this long before `renewedBy`. A late one may mean a kill, so the wait for it does not count.
const RENEWAL_SLACK = SECOND;

const LONGEST_FIRST_GAP = 15 * MINUTE;
const GAP_ALWAYS_WATCHED = 1.5 * MINUTE;
// Below 2, so that a round that was missed leaves a hole.
const GAP_TOLERANCE = 1.5;

interface WatchRow {
  /** The keys of the lists that name its series. */
  readonly lists: readonly string[];
  readonly spans: readonly Span[];
  /** A running daemon writes again by then. Until then, the last span is taken to go on while no write was due. */
  readonly renewedBy?: number;
}

interface LastRound {
  readonly span: Span;
  /** From the start of the round before it to its own. */
  readonly gap?: number;
}

const watchTable = (journal: Store): Table<WatchRow> => journal.records.table("watches");
/** Each value is `seriesId`s with spaces between them. */
const LISTS = "watch_lists";

/** The series that one process watches. */
export class Watch {
  readonly key: string;
  #lists = new Map<string, string>();
  #listedDay: number | undefined;

  constructor(private readonly journal: Store, subjects: readonly Subject[]) {
    const ids = subjects.map((subject) => seriesId(seriesOf(subject))).sort();
    while (ids.length > 0) {
      const list = ids.splice(0, IDS_IN_A_LIST).join(" ");
      this.#lists.set(shortId(list), list);
    }
    this.key = shortId([...this.#lists.keys()].join());
  }

  /** It is safe to repeat, and time that others have added counts once. */
  async add(span: Span, renewedBy?: number): Promise<void> {
    const table = watchTable(this.journal);
    for (const day of startsIn(span, DAY)) {
      const [key, expiresAt] = [`${day / DAY} ${this.key}`, day + DAY + KEPT];
      if (this.#listedDay !== day && !await table.get(key)) {
        await this.journal.records.write(
          [...this.#lists].map(([key, value]) => ({ table: LISTS, key, value, expiresAt })),
        );
      }
      const part = intersection([span], [[day, day + DAY]]);
      await table.update(key, (old) => ({
        lists: [...this.#lists.keys()],
        spans: union([...old?.spans ?? [], ...part]).slice(-SPANS_IN_A_DAY),
        renewedBy: span[1] <= day + DAY ? renewedBy : undefined,
      }), expiresAt);
      this.#listedDay = day;
    }
  }

  /** Adds a round of `bellhop probe`, and the time since the last one if that kept to their rhythm. */
  async addRound(span: Span): Promise<void> {
    const rounds = this.journal.records.table<LastRound>("rounds");
    const last = await rounds.get(this.key);
    const gap = last && span[0] - last.span[0];
    const longest = last?.gap ? Math.max(GAP_ALWAYS_WATCHED, GAP_TOLERANCE * last.gap) : LONGEST_FIRST_GAP;
    await this.add(last && gap! > 0 && gap! <= longest ? [last.span[0], span[1]] : span);
    await rounds.update(this.key, () => ({ span, gap }), span[1] + KEPT);
  }
}

/** Gives a function from the `seriesId` of any of `ids` to when it was watched within a span that ends now. */
export async function readWatches(
  journal: Store,
  ids: readonly string[],
  [since, now]: Span,
): Promise<(id: string) => readonly Span[]> {
  const spansOfList = new Map<string, Span[]>();
  for (const [, { lists, spans, renewedBy = 0 }] of await watchTable(journal).list()) {
    const ongoing: Span[] = now < renewedBy ? [[spans.at(-1)![1], renewedBy - RENEWAL_SLACK]] : [];
    const within = intersection([...spans, ...ongoing], [[since, now]]);
    if (within.length > 0) { for (const list of lists) spansOfList.getOrInsert(list, []).push(...within); }
  }
  // Series that are in the same lists share their spans, so each is given the path of its lists.
  const paths = new Map(ids.map((id) => [id, ""]));
  for (const list of spansOfList.keys()) {
    const longer = new Map<string, string>();
    for (const id of (await journal.records.table<string>(LISTS).get(list))?.split(" ") ?? []) {
      const path = paths.get(id);
      if (path !== undefined) paths.set(id, longer.getOrInsertComputed(path, () => `${path} ${list}`));
    }
  }
  const known = new Map<string, Span[]>();
  const spansOn = (path: string): Span[] =>
    union(path.split(" ").flatMap((list) => spansOfList.get(list) ?? []));
  return (id) => known.getOrInsertComputed(paths.get(id)!, spansOn);
}
