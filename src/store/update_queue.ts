export type Change<Value> = (old: Value | undefined) => Value | undefined;

/** A key as it was read. */
export interface Snapshot<Value> {
  /** Undefined if it has no value. */
  readonly text: string | undefined;
  /** Throws for a value that cannot be stored. */
  encode(value: Value): string;
  /** Undefined deletes. False if another write came between. */
  replace(text: string | undefined): Promise<boolean>;
}

interface Update<Value> {
  readonly change: Change<Value>;
  resolve(value: Value | undefined): void;
  reject(error: unknown): void;
}

/** Updates that wait for one key share a compare-and-set. Each with its own, they would fail one another. */
export class UpdateQueue<Value> {
  /** For each key that is being written, the updates that wait for that. */
  #waiting = new Map<string, Update<Value>[]>();

  constructor(
    private readonly read: (key: string) => Snapshot<Value> | Promise<Snapshot<Value>>,
    private readonly decode: (text: string | undefined) => Value | undefined,
  ) {}

  update(key: string, change: Change<Value>): Promise<Value | undefined> {
    return new Promise((resolve, reject) => {
      const isFirst = !this.#waiting.has(key);
      this.#waiting.getOrInsert(key, []).push({ change, resolve, reject });
      if (isFirst) this.#drain(key);
    });
  }

  async #drain(key: string): Promise<void> {
    for (const waiting = this.#waiting.get(key)!; waiting.length > 0;) {
      const updates = waiting.splice(0);
      try {
        while (!await this.#apply(await this.read(key), updates));
      } catch (error) {
        for (const { reject } of updates) reject(error);
      }
    }
    this.#waiting.delete(key);
  }

  /** False if another write came between. */
  async #apply(stored: Snapshot<Value>, updates: Update<Value>[]): Promise<boolean> {
    let { text } = stored;
    let isChanged = false;
    const answers = updates.map(({ change, resolve, reject }) => {
      try {
        const old = this.decode(text);
        const value = change(old);
        if (value !== old) [text, isChanged] = [value === undefined ? undefined : stored.encode(value), true];
        return () => resolve(value);
      } catch (error) {
        return () => reject(error);
      }
    });
    if (isChanged && (stored.text ?? text) !== undefined && !await stored.replace(text)) return false;
    for (const answer of answers) answer();
    return true;
  }
}
