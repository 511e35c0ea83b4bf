import { until } from "./wait.ts";

/** A connection to a loopback URL, for requests that `fetch` would not send. */
export class RawClient implements Disposable {
  received = "";
  isClosed = false;

  private constructor(private readonly socket: Deno.TcpConn) {
    this.#read();
  }

  static async open(url: string, text = ""): Promise<RawClient> {
    const client = new RawClient(
      await Deno.connect({ hostname: "127.0.0.1", port: Number(new URL(url).port) }),
    );
    await client.send(text);
    return client;
  }

  async #read(): Promise<void> {
    const buffer = new Uint8Array(4096);
    for (let size; (size = await this.socket.read(buffer).catch(() => null));) {
      this.received += new TextDecoder().decode(buffer.subarray(0, size));
    }
    this.isClosed = true;
  }

  /** Writes as much as the server takes before it closes. */
  async send(data: string): Promise<void> {
    let rest = new TextEncoder().encode(data);
    while (rest.length > 0) rest = rest.subarray(await this.socket.write(rest).catch(() => Infinity));
  }

  endSending(): Promise<void> {
    return this.socket.closeWrite();
  }

  /** The status of the first reply. */
  async status(): Promise<number> {
    return Number((await until(() => /^HTTP\/1\.1 (\d{3}) /.exec(this.received)))[1]);
  }

  async closed(): Promise<void> {
    await until(() => this.isClosed, "the server to close the connection");
  }

  [Symbol.dispose](): void {
    this.socket.close();
  }
}

/** The head of a request, up to and including its blank line. */
export function requestHead(line: string, headers: Record<string, string | number> = {}): string {
  const fields = Object.entries({ Host: "127.0.0.1", ...headers }).map(([name, value]) =>
    `${name}: ${value}\r\n`
  );
  return `${line} HTTP/1.1\r\n${fields.join("")}\r\n`;
}
