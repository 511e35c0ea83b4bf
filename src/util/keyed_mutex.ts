/** Runs tasks with an equal key one after another, in the order they were given. */
export class KeyedMutex {
  #last = new Map<string, Promise<unknown>>();

  take<Result>(key: string, task: () => Promise<Result>): Promise<Result> {
    const result = this.#last.get(key)?.then(task) ?? task();
    const leave = (): void => {
      if (this.#last.get(key) === ended) this.#last.delete(key);
    };
    const ended = result.then(leave, leave);
    this.#last.set(key, ended);
    return result;
  }
}
