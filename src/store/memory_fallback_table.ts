import { type Change, JournalUnavailable, type Table } from "./store.ts";

/**
 * A table that carries on in memory while the journal cannot be written, and catches up afterwards.
 * A full disk is when alerts matter most.
 */
export class MemoryFallbackTable<Value> implements Pick<Table<Value>, "get" | "update" | "list"> {
  #lastStored = new Map<string, Value>();
  #unstored = new Map<string, Value | undefined>();

  constructor(private readonly table: Table<Value>, private readonly onUnavailable: (error: Error) => void) {}

  async #orElse<Result>(work: () => Promise<Result>, fallback: () => Result): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof JournalUnavailable)) throw error;
      this.onUnavailable(error);
      return fallback();
    }
  }

  /** `listed` is what `list` gave. Without it, a value that cannot be read just now may look deleted. */
  get(key: string, listed?: Value): Promise<Value | undefined> {
    if (!this.#lastStored.has(key) && !this.#unstored.has(key)) this.#stored(key, listed);
    return this.update(key, (value) => value);
  }

  /** Rejects where `update` would carry on in memory. */
  async updateDurably(key: string, change: Change<Value>): Promise<Value | undefined> {
    if (this.#unstored.has(key)) await this.#catchUp(key);
    let isFirstLook = true;
    const value = await this.table.update(key, (old) => {
      // If the write fails, memory goes on from here.
      // A later look may be inside a transaction that is undone.
      if (isFirstLook) this.#stored(key, old);
      isFirstLook = false;
      return change(old);
    });
    return this.#stored(key, value);
  }

  update(key: string, change: Change<Value>): Promise<Value | undefined> {
    return this.#orElse(() => this.updateDurably(key, change), () => {
      const old = this.#unstored.has(key) ? this.#unstored.get(key) : this.#lastStored.get(key);
      const value = change(old);
      if (value !== old) this.#unstored.set(key, value);
      return value;
    });
  }

  #stored(key: string, value: Value | undefined): Value | undefined {
    if (value === undefined) this.#lastStored.delete(key);
    else this.#lastStored.set(key, value);
    return value;
  }

  /** If another worker has changed the value meanwhile, theirs stands. */
  async #catchUp(key: string): Promise<void> {
    const [ours, base] = [this.#unstored.get(key), JSON.stringify(this.#lastStored.get(key))];
    this.#stored(
      key,
      await this.table.update(key, (stored) => JSON.stringify(stored) === base ? ours : stored),
    );
    if (this.#unstored.get(key) === ours) this.#unstored.delete(key);
  }

  async list(): Promise<[string, Value][]> {
    await Promise.all([...this.#unstored.keys()].map((key) => this.get(key)));
    const all = new Map<string, Value | undefined>(await this.#orElse(() => this.#listStored(), () => []));
    for (const [key, value] of this.#unstored) all.set(key, value);
    return [...all].filter((entry): entry is [string, Value] => entry[1] !== undefined);
  }

  /** Also lets go of the values that other processes have deleted. */
  async #listStored(): Promise<[string, Value][]> {
    const gone = new Set(this.#lastStored.keys());
    const entries = await this.table.list();
    for (const [key] of entries) gone.delete(key);
    for (const key of gone) if (!this.#unstored.has(key)) this.#lastStored.delete(key);
    return entries;
  }
}
