import { setTimeout as pause } from "node:timers/promises";

export type Server = Deno.HttpServer<Deno.NetAddr> & { readonly url: string };

export function serve(handler: (request: Request) => Response | Promise<Response>): Server {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);
  return Object.assign(server, { url: `http://127.0.0.1:${server.addr.port}` });
}

interface SinkOptions {
  /** Finds a delivery's id, from 1 to `count`, in its body. */
  readonly id?: RegExp;
  readonly delay?: number;
  readonly keepsBodies?: boolean;
  /** How many milliseconds without a new delivery mean that the rest are lost. */
  readonly startupTimeout?: number;
}

/** A cheap webhook receiver that knows which of `count` deliveries have arrived. */
export class Sink implements AsyncDisposable {
  readonly bodies: string[] = [];
  isInOrder = true;
  /** Anything but 200 refuses deliveries, which then do not count. */
  status = 200;
  #seen: Uint8Array;
  #arrived = 0;
  #firstAt = 0;
  #lastAt = 0;
  #complete = Promise.withResolvers<true>();
  #server = serve((request) => this.#take(request));

  constructor(private readonly count: number, private readonly options: SinkOptions = {}) {
    this.#seen = new Uint8Array(count + 1);
  }

  get url(): string {
    return this.#server.url;
  }

  /** Deliveries a second, from the first to the last. */
  get rate(): number {
    return (this.count - 1) / (this.#lastAt - this.#firstAt) * 1000;
  }

  async #take(request: Request): Promise<Response> {
    const { id = /job-(\d+)/, delay, keepsBodies } = this.options;
    const body = await request.text();
    if (delay) await pause(delay);
    if (keepsBodies) this.bodies.push(body);
    if (this.status === 200) this.#note(Number(id.exec(body)?.[1]));
    return new Response(null, { status: this.status });
  }

  #note(id: number): void {
    if (id === 0 || this.#seen[id] !== 0) return;
    this.#seen[id] = 1;
    this.isInOrder &&= id === this.#arrived + 1;
    this.#lastAt = performance.now();
    if (++this.#arrived === 1) this.#firstAt = this.#lastAt;
    if (this.#arrived === this.count) this.#complete.resolve(true);
  }

  /** Resolves as the last one arrives, and rejects if they stop coming before that. */
  async complete(): Promise<void> {
    for (let before = -1; this.#arrived > before;) {
      before = this.#arrived;
      const waited = new AbortController();
      const silence = pause(this.options.startupTimeout ?? 30_000, false, { signal: waited.signal });
      if (await Promise.race([this.#complete.promise, silence]).finally(() => waited.abort())) return;
    }
    throw new Error(`only ${this.#arrived} of ${this.count} deliveries arrived`);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server.shutdown();
  }
}
