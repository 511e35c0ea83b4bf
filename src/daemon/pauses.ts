import { pauseTable } from "../listener/pauses.ts";
import type { Feed, Store } from "../store/store.ts";
import { reasonOf } from "../util/errors.ts";
import { KeyedMutex } from "../util/keyed_mutex.ts";
import type { Plan } from "./plan.ts";

/** Which listeners are paused, as the journal says. */
export class Pauses {
  #since = new Map<string, number | undefined>();
  #feed: Feed | undefined;
  /** A journal that is open for the pauses alone. */
  #found: Store | undefined;
  #mutex = new KeyedMutex();
  #hasWarned = false;

  constructor(private readonly onChange: () => void) {}

  /** Undefined unless it is paused. */
  since(name: string): number | undefined {
    return this.#since.get(name);
  }

  /** Resolves once it knows all that is stored. */
  follow(journal: Store): Promise<void> {
    return this.#mutex.take("", async () => {
      this.#feed ??= await pauseTable(journal).follow((name, pause) => {
        this.#since.set(name, pause?.since);
        this.onChange();
      });
    });
  }

  /** For a daemon that needs no journal, and so must run without one. `bellhop pause` may create it. */
  async look({ dataDir, config, runtime, findJournal }: Plan): Promise<void> {
    if (this.#feed || (dataDir === undefined && config.journal.url.length === 0)) return;
    try {
      await this.#mutex.take("", async () => this.#found ??= await findJournal());
      if (this.#found) await this.follow(this.#found);
    } catch (error) {
      const message = `cannot tell which listeners are paused: ${reasonOf(error)}`;
      if (!this.#hasWarned) runtime.log("warn", "journal.unavailable", message);
      this.#hasWarned = true;
    }
  }

  async sync(): Promise<void> {
    await this.#feed?.sync();
  }

  async close(): Promise<void> {
    await this.#feed?.close();
    await this.#found?.close();
  }
}
