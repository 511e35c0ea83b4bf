import type { ServerResponse } from "node:http";
import type { Frames } from "./frames.ts";

const CHUNK_LENGTH = 64 * 1024;

/** One open event stream. Tests and faults write to it, or break it. */
export class Connection {
  /** How many notifications have been written. */
  sent = 0;
  /** Whether the history is out, so that what is published now arrives live. */
  isLive = false;
  isClosed = false;
  /** The server sends nothing more by itself. */
  isMuted = false;
  #unsent = "";
  #wake = (): void => {};

  constructor(private readonly response: ServerResponse, readonly frames: Frames) {
    response.writeHead(200, {
      "Content-Type": "text/event-stream",
      "Cache-Control": "no-cache",
      "X-Accel-Buffering": "no",
    }).flushHeaders();
    response.on("drain", () => this.wake()).on("close", () => {
      this.isClosed = this.isMuted = true;
      this.wake();
    });
  }

  /** Collects frames for one write. True once it is time to `flush`. */
  queue(text: string): boolean {
    if (!this.isMuted) this.#unsent += text;
    return this.#unsent.length >= CHUNK_LENGTH;
  }

  /** Resolves when the client has room for more. */
  async flush(): Promise<void> {
    this.send("");
    while (this.response.writableNeedDrain && !this.isClosed) await this.woken();
    // A socket that takes everything at once must not starve the other connections.
    await new Promise(setImmediate);
  }

  woken(): Promise<void> {
    return new Promise((resolve) => this.#wake = resolve);
  }

  wake(): void {
    this.#wake();
  }

  send(data: string | Uint8Array, onSent?: () => void): void {
    if (this.isClosed || this.response.writableEnded) return;
    if (this.#unsent) this.response.write(this.#unsent);
    this.#unsent = "";
    this.response.write(data, onSent);
  }

  mute(): void {
    this.send("");
    this.isMuted = true;
  }

  /** Ends the response properly, with a closing frame if there is a reason. */
  close(reason?: string): void {
    this.send(reason ? this.frames.closing(reason) : "");
    this.isMuted = true;
    this.response.end();
    this.wake();
  }

  /** Breaks the connection, after the frames so far and `lastBytes`. */
  drop(lastBytes: Uint8Array = new Uint8Array()): void {
    this.isMuted = true;
    this.send(lastBytes, () => this.response.destroy());
  }
}
