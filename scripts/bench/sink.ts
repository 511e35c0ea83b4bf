import { setTimeout as pause } from "node:timers/promises";
import { Receiver, type ReceiverOptions } from "./receiver.ts";

export type Server = Deno.HttpServer<Deno.NetAddr> & { readonly url: string };

export function serve(handler: (request: Request) => Response | Promise<Response>): Server {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);
  return Object.assign(server, { url: `http://127.0.0.1:${server.addr.port}` });
}

/** A receiver in this process, which can be slow or refuse. */
export class Sink extends Receiver implements AsyncDisposable {
  /** Anything but 200 refuses deliveries, which then do not count. */
  status = 200;
  #delay: number | undefined;
  #server = serve((request) => this.#take(request));

  constructor(count: number, options: ReceiverOptions & { readonly delay?: number } = {}) {
    super(count, options);
    this.#delay = options.delay;
  }

  get url(): string {
    return this.#server.url;
  }

  async #take(request: Request): Promise<Response> {
    const body = await request.text();
    if (this.#delay) await pause(this.#delay);
    if (this.status === 200) this.note(body, performance.now());
    return new Response(null, { status: this.status });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server.shutdown();
  }
}
