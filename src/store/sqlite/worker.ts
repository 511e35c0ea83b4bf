import { type Executor, openExecutor, type Outcome } from "./executor.ts";

/** An executor that may be on another thread. */
export type AsyncExecutor = {
  [Method in keyof Executor]: (
    ...args: Parameters<Executor[Method]>
  ) => ReturnType<Executor[Method]> | Promise<ReturnType<Executor[Method]>>;
};

// Made from text, so that the source and every bundle of it carry the Worker's code with no build step.
const SOURCE = `
  let executor;
  onmessage = ({ data: [method, argument] }) => {
    if (method !== "open") return postMessage(executor[method](argument));
    executor = (${openExecutor})(argument);
    postMessage({ result: undefined });
  };
`;

/** Opens the file on a thread of its own, where waiting for the disk holds up nothing else. */
export async function openInWorker(path: string): Promise<AsyncExecutor> {
  const url = URL.createObjectURL(new Blob([SOURCE], { type: "text/javascript" }));
  const worker = new Worker(url, { type: "module", name: "sqlite" });
  // The Worker answers in the order that it was asked.
  const waiting: ((outcome: Outcome<never>) => void)[] = [];
  let ended: Outcome<never> | undefined;

  function end(message: string): void {
    worker.terminate();
    ended = { failure: { message } };
    for (const resolve of waiting.splice(0)) resolve(ended);
  }

  function call<Result>(method: keyof Executor | "open", argument?: unknown): Promise<Outcome<Result>> {
    if (ended) return Promise.resolve(ended);
    worker.postMessage([method, argument]);
    return new Promise((resolve) => waiting.push(resolve));
  }

  worker.onmessage = ({ data }) => waiting.shift()?.(data);
  worker.onerror = (event) => {
    event.preventDefault();
    end(event.message);
  };
  const opened = await call("open", path);
  URL.revokeObjectURL(url);
  if ("failure" in opened) throw new Error(opened.failure.message);
  return {
    read: (statement) => call("read", statement),
    commit: (writes) => call("commit", writes),
    close: () => call<void>("close").finally(() => end("it is closed")),
  };
}
