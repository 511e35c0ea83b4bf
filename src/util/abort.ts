/**
 * For a wait that cannot be cancelled, such as a read from a pipe: leaves it behind, as undefined, at
 * an abort.
 */
export function unlessAborted<Value>(wait: Promise<Value>, signal: AbortSignal): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const leave = (): void => resolve(undefined);
    if (signal.aborted) leave();
    signal.addEventListener("abort", leave);
    wait.then(resolve, reject).then(() => signal.removeEventListener("abort", leave));
  });
}
