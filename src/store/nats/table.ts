import type { StoredMsg } from "@nats-io/jetstream";
import { utf8 } from "../../util/text.ts";
import type { Clock } from "../../util/clock.ts";
import { polledFeed } from "../polled_feed.ts";
import { EntryTooLarge, type Feed, type Table } from "../store.ts";
import type { Cluster, Link } from "./cluster.ts";
import { lastMessage, messageFrom } from "./messages.ts";
import { token } from "./names.ts";
import { tablesStream } from "./setup.ts";
import { keySubject, swap } from "./swap.ts";

const READS_AT_ONCE = 64;
const HEADER_BYTES = 256;
// Marks text that is stored as it is: escaping a parked notification could double its size.
const VERBATIM = "'";

/** Refuses what the server would answer by closing the connection. `spare` is kept for headers. */
export function checkSize({ connection }: Link, bytes: Uint8Array, spare: number): Uint8Array {
  const limit = connection.info!.max_payload - spare;
  if (bytes.length <= limit) return bytes;
  throw new EntryTooLarge(
    `the notification is larger than the ${limit} bytes that the NATS server's max_payload allows`,
  );
}

/** A long key is hashed in its subject, so each message spells its key out on a first line. */
function encode(key: string, value: unknown): string {
  // A deleted key leaves an empty message.
  if (value === undefined) return "";
  return `${JSON.stringify(key)}\n${typeof value === "string" ? VERBATIM + value : JSON.stringify(value)}`;
}

function decode<Value>(text: string): [key: string, value: Value] | undefined {
  if (text === "") return undefined;
  const lineEnd = text.indexOf("\n");
  const value = text.slice(lineEnd + 1);
  return [
    JSON.parse(text.slice(0, lineEnd)),
    value.startsWith(VERBATIM) ? value.slice(1) : JSON.parse(value),
  ];
}

/** The keys of one bucket that share a prefix. */
export class NatsTable<Value> implements Table<Value> {
  constructor(
    private readonly cluster: Cluster,
    private readonly name: string,
    private readonly clock: Clock,
  ) {}

  #key(key: string): string {
    return `${this.name}.${token(key)}`;
  }

  async #read({ tables }: Link, key: string): Promise<{ value: Value | undefined; revision: number }> {
    const entry = await tables.get(this.#key(key));
    return { value: decode<Value>(entry?.string() ?? "")?.[1], revision: entry?.revision ?? 0 };
  }

  get(key: string): Promise<Value | undefined> {
    return this.cluster.use(async (link) => (await this.#read(link, key)).value);
  }

  update(key: string, change: (old: Value | undefined) => Value | undefined): Promise<Value | undefined> {
    return this.cluster.use(async (link) => {
      while (true) {
        const { value: old, revision } = await this.#read(link, key);
        const value = change(old);
        if (value === old || await this.#write(link, key, value, revision)) return value;
      }
    });
  }

  /** False if another writer was quicker. */
  async #write(link: Link, key: string, value: Value | undefined, revision: number): Promise<boolean> {
    const subject = keySubject(link, "tables", this.#key(key));
    const written = await swap(
      link,
      subject,
      checkSize(link, utf8(encode(key, value)), HEADER_BYTES),
      revision,
    );
    if (written && revision > 0) await sweep(link, subject, value === undefined ? written : written - 1);
    return written !== undefined;
  }

  #everyKey(link: Link): string {
    return keySubject(link, "tables", `${this.name}.*`);
  }

  async #subjects(link: Link): Promise<string[]> {
    const subjects_filter = this.#everyKey(link);
    const { state } = await link.manager.streams.info(tablesStream(link.stream), { subjects_filter });
    return Object.keys(state.subjects ?? {});
  }

  list(limit?: number): Promise<[string, Value][]> {
    return this.cluster.use(async (link) => {
      const entries: [string, Value][] = [];
      for await (const message of limit === undefined ? await this.#all(link) : this.#oldestFirst(link)) {
        if (entries.length === limit) break;
        const entry = decode<Value>(message.string());
        if (entry) entries.push(entry);
        // Whoever deleted it may have died before sweeping.
        else await sweep(link, message.subject, message.seq);
      }
      return entries;
    });
  }

  async #all(link: Link): Promise<StoredMsg[]> {
    const subjects = await this.#subjects(link);
    const read = (subject: string): Promise<StoredMsg | null> =>
      lastMessage(link, tablesStream(link.stream), subject);
    const messages = [];
    for (let at = 0; at < subjects.length; at += READS_AT_ONCE) {
      messages.push(...await Promise.all(subjects.slice(at, at + READS_AT_ONCE).map(read)));
    }
    return messages.filter((message) => message !== null).sort((a, b) => a.seq - b.seq);
  }

  async *#oldestFirst(link: Link): AsyncGenerator<StoredMsg> {
    const stream = tablesStream(link.stream);
    const from = (sequence: number): Promise<StoredMsg | null> =>
      messageFrom(link, stream, this.#everyKey(link), sequence);
    for (let message = await from(1); message; message = await from(message.seq + 1)) {
      // An older revision stays until it is swept.
      if ((await lastMessage(link, stream, message.subject))?.seq === message.seq) yield message;
    }
  }

  follow(onChange: (key: string, value: Value | undefined) => void): Promise<Feed> {
    return polledFeed(this, onChange, this.clock);
  }

  count(): Promise<number> {
    return this.cluster.use(async (link) => (await this.#subjects(link)).length);
  }
}

/**
 * Removes a key's revisions up to `last`, oldest first, so that a deleted key never shows an older value.
 * Never by a purge: see `canPurge`.
 */
async function sweep(link: Link, subject: string, last: number): Promise<void> {
  const stream = tablesStream(link.stream);
  try {
    while (true) {
      const oldest = await messageFrom(link, stream, subject, 1);
      if (!oldest || oldest.seq > last) return;
      if (!await link.manager.streams.deleteMessage(stream, oldest.seq, false)) return;
    }
  } catch {
    // Another worker may be at it. What stays is never read as the key's value.
  }
}
