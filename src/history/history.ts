import type { LoadedConfig } from "../config/load.ts";
import { type Notification, sequenceToJson } from "../model/notification.ts";
import { readersOf } from "../store/config_registry.ts";
import type { Store } from "../store/store.ts";
import { eventId, type EventPage, type EventStory, type EventSummary, parseEventId } from "./events.ts";
import { DEFAULT_LIMIT, type EventQuery, matcherOf } from "./query.ts";

/** Says what became of the notifications in a journal. Bad ids and cursors are an InputError. */
export class History {
  constructor(private readonly journal: Store, private readonly config: LoadedConfig) {}

  async list(query: EventQuery, stop = new AbortController().signal): Promise<EventPage> {
    const found: Notification[] = [];
    for (const event of new Set(readersOf(this.config).map(({ event }) => event))) {
      for await (const batch of this.journal.log.history(event, { sequence: 0 }).read(stop, async () => {})) {
        found.push(...batch.map(({ notification }) => notification).filter(matcherOf(query)));
      }
    }
    const older = found.filter(({ sequence }) => sequence < Number(query.cursor ?? Infinity))
      .sort((a, b) => Number(b.sequence) - Number(a.sequence));
    const page = older.slice(0, query.limit ?? DEFAULT_LIMIT);
    const events = await Promise.all(page.map((each) => this.#summary(each)));
    return { events, next: older.length > page.length ? String(page.at(-1)!.sequence) : null };
  }

  async #summary(notification: Notification): Promise<EventSummary> {
    const { event_type, sequence, identifier, payload } = notification;
    const readers = readersOf(this.config).filter(({ event }) => event === event_type);
    const cursors = await Promise.all(readers.map((reader) => this.journal.log.cursorStatus(reader)));
    return {
      id: eventId(notification),
      event_type,
      sequence: sequenceToJson(sequence),
      received_at: new Date(0).toISOString(),
      identifier,
      payload,
      outcome: cursors.every((each) => each && each.cursor >= sequence) ? "delivered" : "pending",
    };
  }

  async show(id: string): Promise<EventStory | undefined> {
    const notification = await this.notificationOf(id);
    return notification && { ...await this.#summary(notification), deliveries: [], filtered: [] };
  }

  async notificationOf(id: string): Promise<Notification | undefined> {
    const { event, sequence } = parseEventId(id);
    const source = this.journal.log.history(event, { sequence: Number(sequence) - 1 }, { sequence });
    for await (const [item] of source.read(new AbortController().signal, async () => {})) {
      return item.notification;
    }
  }
}
