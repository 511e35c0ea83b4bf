// A bare client, so that the suite sees what a server really sends.
import assert from "node:assert/strict";
import { createParser } from "eventsource-parser";
import { until } from "../../wait.ts";
import type { ServerSettings } from "../settings.ts";

export interface Server extends AsyncDisposable {
  readonly url: string;
  restartEmpty(): Promise<void>;
}

export interface Subject {
  /** Only the in-memory back end drops notifications for a reader that lags. */
  readonly isInMemory: boolean;
  start(settings?: ServerSettings): Promise<Server>;
}

export type Cases = Record<string, (subject: Subject) => Promise<void>>;

export function post(server: Server, endpoint: string, body: unknown, headers = {}): Promise<Response> {
  return fetch(`${server.url}/api/v1/${endpoint}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...headers },
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
}

export const mars = (identifier: object = {}, more: object = {}) => ({
  event_type: "mars",
  identifier,
  ...more,
});

export async function publish(server: Server, ...bodies: object[]): Promise<void> {
  for (const body of bodies) {
    const reply = await post(server, "notification", body);
    assert.equal(reply.status, 200, await reply.text());
  }
}

/** Publishes the steps from `first` to `last` of class od. */
export async function publishSteps(server: Server, first: number, last: number, payload?: unknown) {
  for (let step = first; step <= last; step++) {
    await publish(server, mars({ class: "od", step }, { payload }));
  }
}

/** Fills the buffers of a watch that is not read with 300 notifications, then overruns a live buffer of 1,024. */
export async function overrun(server: Server): Promise<void> {
  await publishSteps(server, 1, 300, "x".repeat(100_000));
  await publish(server, ...Array(1100).fill(mars({ class: "rd", step: 0 })));
}

/** An event stream, which is read only from `follow` on. */
export class Stream implements AsyncDisposable {
  readonly frames = [];
  hasEnded = false;
  #reader: ReadableStreamDefaultReader<Uint8Array>;
  #reading: Promise<void> | undefined;

  private constructor(readonly response: Response) {
    this.#reader = response.body!.getReader();
  }

  static async open(server: Server, endpoint: string, body: object, headers = {}): Promise<Stream> {
    const response = await post(server, endpoint, body, headers);
    if (response.status !== 200) assert.fail(`${response.status} ${await response.text()}`);
    return new Stream(response);
  }

  async #read(): Promise<void> {
    const parser = createParser({
      onEvent: ({ event, data }) => this.frames.push({ event, data: JSON.parse(data) }),
    });
    const decoder = new TextDecoder();
    for (let read = await this.#reader.read(); !read.done; read = await this.#reader.read()) {
      parser.feed(decoder.decode(read.value, { stream: true }));
    }
  }

  follow(): Promise<void> {
    return this.#reading ??= this.#read().finally(() => this.hasEnded = true);
  }

  /** A word for each frame but heartbeats, such as `replay_started`, `replay:3`, `live:4` or `end_of_stream`. */
  get outline(): string[] {
    return this.frames.filter(({ event }) => event !== "heartbeat").map(({ event, data }) =>
      data.id ? `${event.split("-")[0]}:${data.id.split("@")[1]}` : data.type ?? data.reason
    );
  }

  get notifications() {
    return this.frames.map(({ data }) => data).filter(({ id }) => id);
  }

  get sequences(): number[] {
    return this.notifications.map(({ id }) => Number(id.split("@")[1]));
  }

  async waitFor(word: string): Promise<string[]> {
    this.follow();
    await until(() => this.outline.includes(word), () => `${word} in ${this.outline.slice(-20)}`);
    return this.outline;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#reader.cancel();
    await this.#reading;
  }
}

/** A whole replay. It starts at the beginning unless `body` has a start. */
export async function replay(server: Server, body: object): Promise<Stream> {
  const start = "from_date" in body ? {} : { from_id: "0" };
  await using stream = await Stream.open(server, "replay", { ...start, ...body });
  await stream.follow();
  return stream;
}
