import { Buffer } from "node:buffer";
import { freePort, type Running, until, Workspace } from "../../tests/support/bellhop.ts";
import { isOpen } from "./load.ts";
import { Receiver, type ReceiverOptions } from "./receiver.ts";

const FLUSH_INTERVAL = 10;
const TEMP_PATHS = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];

/** `return` alone would answer without reading the body. A mirror reads it, and `empty_gif` hands any POST on. */
function configText(port: number, logged: string): string {
  return `
    daemon off; master_process off; pid nginx.pid; error_log stderr;
    events { worker_connections 20000; }
    worker_rlimit_nofile 20000;
    http {
      ${TEMP_PATHS.map((name) => `${name}_temp_path .;`).join(" ")}
      log_format bodies escape=none '$msec ${logged}';
      access_log bodies.log bodies buffer=256k flush=${FLUSH_INTERVAL}ms;
      keepalive_requests 1000000;
      server {
        listen 127.0.0.1:${port} backlog=4096;
        location / { mirror /mirror; empty_gif; error_page 405 = @answer; }
        location = /mirror { internal; return 204; }
        location @answer { return 200 ok; }
      }
    }`;
}

/** `at` is in milliseconds. */
type OnRequest = (logged: string, at: number) => void;

/** nginx, which answers any request with a 200, and logs a short part of it. */
export class NginxServer implements AsyncDisposable {
  readonly port = freePort();
  #space = new Workspace();
  #log = Deno.openSync(this.#space.write("bodies.log", ""));
  #buffer = Buffer.alloc(1024 * 1024);
  #partLine = "";
  #reading = setInterval(() => this.#readLog(), FLUSH_INTERVAL);
  #server: Running | undefined;

  constructor(private readonly onRequest: OnRequest) {}

  /** `logged` is one of nginx's variables. */
  static async start(logged: string, onRequest: OnRequest): Promise<NginxServer> {
    const nginx = new NginxServer(onRequest);
    const space = nginx.#space;
    try {
      const config = space.write("nginx.conf", configText(nginx.port, logged));
      // Debian keeps it where only root's PATH leads.
      const env = { PATH: `${Deno.env.get("PATH")}:/usr/sbin` };
      const server = nginx.#server = space.spawn(["nginx", "-p", space.dir, "-c", config], { env });
      await until(() => isOpen(nginx.port), () => `nginx to start: ${server.stderr}`);
      return nginx;
    } catch (error) {
      await nginx[Symbol.asyncDispose]();
      throw error;
    }
  }

  #readLog(): void {
    for (let size; (size = this.#log.readSync(this.#buffer));) {
      const lines = (this.#partLine + this.#buffer.toString("latin1", 0, size)).split("\n");
      this.#partLine = lines.pop()!;
      for (const line of lines.filter(Boolean)) {
        const space = line.indexOf(" ");
        this.onRequest(line.slice(space + 1), Number(line.slice(0, space)) * 1000);
      }
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#reading);
    await this.#server?.[Symbol.asyncDispose]();
    this.#log.close();
    this.#space[Symbol.dispose]();
  }
}

/** The cheapest receiver. The bodies must be short. */
export class Nginx extends Receiver implements AsyncDisposable {
  #server!: NginxServer;

  static async start(count: number, options: ReceiverOptions = {}): Promise<Nginx> {
    const nginx = new Nginx(count, options);
    nginx.#server = await NginxServer.start("$request_body", (body, at) => nginx.note(body, at));
    return nginx;
  }

  get url(): string {
    return `http://127.0.0.1:${this.#server.port}`;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server[Symbol.asyncDispose]();
  }
}
