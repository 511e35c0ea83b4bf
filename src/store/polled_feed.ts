import { type Clock, sleep } from "../util/clock.ts";
import { SECOND } from "../util/duration.ts";
import { KeyedMutex } from "../util/keyed_mutex.ts";
import type { Feed, Table } from "./store.ts";

/** Follows a table by listing it again and again. */
export async function polledFeed<Value>(
  table: Pick<Table<Value>, "list">,
  onChange: (key: string, value: Value | undefined) => void,
  clock: Clock,
): Promise<Feed> {
  let known = new Map<string, string>();
  const [mutex, closed] = [new KeyedMutex(), new AbortController()];
  const sync = (): Promise<void> =>
    mutex.take("", async () => {
      const [old, entries] = [known, await table.list()];
      known = new Map(entries.map(([key, value]) => [key, JSON.stringify(value)]));
      for (const [key, value] of entries) if (old.get(key) !== known.get(key)) onChange(key, value);
      for (const key of old.keys()) if (!known.has(key)) onChange(key, undefined);
    });
  await sync();
  const polling = (async (): Promise<void> => {
    while (!closed.signal.aborted) {
      await sleep(clock, SECOND, closed.signal);
      if (!closed.signal.aborted) await sync().catch(() => {});
    }
  })();
  return {
    sync,
    close() {
      closed.abort();
      return polling;
    },
  };
}
