// A stand-in for aviso-server, held to the real one by conformance/. It binds loopback only.
import * as http from "node:http";
import * as https from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { Connection } from "./connection.ts";
import type { Fault } from "./faults.ts";
import { Frames, sortedJson, wholeSeconds } from "./frames.ts";
import { canonical, SCHEMAS, topicOf } from "./schema.ts";
import type { ServerSettings } from "./settings.ts";
import { type Content, Store } from "./store.ts";
import { Stream } from "./stream.ts";
import { type Body, type Endpoint, Refusal, validate } from "./validation.ts";

export interface AvisoOptions extends ServerSettings {
  /** 0.13 takes an end point, and does not complete a replay that it has cut. */
  version?: "0.7.1" | "0.13";
  /** A path before `/api`, such as `/aviso`. */
  readonly prefix?: string;
  readonly tls?: { cert: string; key: string };
}

interface Recorded {
  readonly endpoint: Endpoint;
  readonly headers: http.IncomingHttpHeaders;
  readonly text: string;
  readonly body: Body | undefined;
  /** Set once a stream has been accepted. */
  connection?: Connection;
}

function parseBody(text: string): Body | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export class AvisoServer implements AsyncDisposable {
  readonly store = new Store();
  readonly requests: Recorded[] = [];
  url = "";
  #faults: Record<Endpoint, Fault[]> = { notification: [], watch: [], replay: [], schema: [] };
  #connections = new Set<Connection>();
  #server: http.Server | https.Server;

  /** `options` may be changed while it runs. */
  private constructor(readonly options: AvisoOptions) {
    this.#server = options.tls ? https.createServer(options.tls) : http.createServer();
    this.#server.on("request", (request, response) => this.#handle(request, response));
  }

  static async start(options: AvisoOptions = {}): Promise<AvisoServer> {
    const aviso = new AvisoServer(options);
    await new Promise<void>((resolve) => aviso.#server.listen(0, "127.0.0.1", resolve));
    const { port } = aviso.#server.address() as AddressInfo;
    aviso.url = `http${options.tls ? "s" : ""}://127.0.0.1:${port}${options.prefix ?? ""}`;
    return aviso;
  }

  /** Stores one notification and returns its sequence. */
  publish(content: Content = {}, event = "mars"): number {
    return this.generate(1, () => content, event);
  }

  /** Stores any number of notifications in constant memory, and returns the last sequence. */
  generate(count: number, make: (sequence: number) => Content = () => ({}), event = "mars"): number {
    const last = this.store.append(event, count, make);
    for (const connection of this.#connections) connection.wake();
    return last;
  }

  /** Each fault spoils one of the next requests to this endpoint, in order. */
  inject(endpoint: Endpoint, ...faults: Fault[]): void {
    this.#faults[endpoint].push(...faults);
  }

  requestsTo(endpoint: Endpoint): Recorded[] {
    return this.requests.filter((request) => request.endpoint === endpoint);
  }

  /** The watches that are open and have had their history. */
  get live(): Connection[] {
    return [...this.#connections].filter(({ isLive, isMuted }) => isLive && !isMuted);
  }

  dropConnections(): void {
    for (const connection of this.#connections) connection.drop();
  }

  /** As the in-memory backend restarts: connections break, history is gone and the counter begins again. */
  restart(): void {
    this.dropConnections();
    this.store.wipe();
  }

  /** The same after SIGTERM, which streams are told of. */
  restartEmpty(): Promise<void> {
    for (const connection of this.#connections) connection.close("server_shutdown");
    this.store.wipe();
    return Promise.resolve();
  }

  async #handle(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const request_id = crypto.randomUUID();
    const json = (status: number, body: object): void => {
      if (status === 401) response.setHeader("WWW-Authenticate", "Bearer");
      response.writeHead(status, { "Content-Type": "application/json" }).end(sortedJson(body));
    };
    response.setHeader("X-Request-ID", request_id);
    const route = `^(?:POST|GET(?=.*/schema)) ${
      this.options.prefix ?? ""
    }/api/v1/(notification|watch|replay|schema)(?:/(.+))?$`;
    const [, name, type] = new RegExp(route).exec(`${request.method} ${request.url}`) ?? [];
    const received = await text(request).catch(() => "");
    if (!name) return void response.writeHead(404).end();
    const endpoint = name as Endpoint;
    const recorded: Recorded = {
      endpoint,
      headers: request.headers,
      text: received,
      body: parseBody(received),
    };
    this.requests.push(recorded);
    const fault = this.#faults[endpoint].shift() ?? {};
    if (fault.reply) return fault.reply(response);
    if (endpoint === "schema") return json(...schemaReply(type && decodeURIComponent(type), request_id));
    try {
      const { authorization, version } = this.options;
      if (authorization && request.headers.authorization !== authorization) {
        throw new Refusal(401, "UNAUTHORIZED", "Invalid or missing credentials", {});
      }
      validate(recorded.body, endpoint, version === "0.13");
      if (endpoint !== "notification") return await this.#stream(recorded, response, request_id, fault);
      const { event_type, identifier, payload = null } = recorded.body;
      const values = Object.entries(SCHEMAS[event_type].identifier)
        .map(([key, field]) => [key, canonical(field, identifier[key])]);
      this.publish({ identifier: Object.fromEntries(values), payload: sortedJson(payload) }, event_type);
      json(200, { status: "success", request_id, processed_at: wholeSeconds(this.store.now) });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      json(error.status, { ...error.body, request_id });
    }
  }

  async #stream(recorded: Recorded, response: http.ServerResponse, id: string, fault: Fault): Promise<void> {
    if (response.destroyed) return;
    const body = recorded.body!;
    const topic = topicOf(body.event_type, SCHEMAS[body.event_type], body.identifier);
    const connection = recorded.connection = new Connection(
      response,
      new Frames(topic, id, () => this.store.now),
    );
    this.#connections.add(connection);
    response.on("close", () => this.#connections.delete(connection));
    if (fault.stream) return fault.stream(connection);
    const settings = { ...this.options, isNewer: this.options.version === "0.13" };
    const stream = new Stream(connection, this.store, body, settings, fault);
    await (recorded.endpoint === "watch" ? stream.watch() : stream.replay());
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }
}

function schemaReply(type: string | undefined, request_id: string): [status: number, body: object] {
  const types = Object.keys(SCHEMAS);
  if (!type) {
    return [200, { event_types: types, schema: SCHEMAS, status: "success", total_schemas: types.length }];
  }
  if (types.includes(type)) return [200, { event_type: type, schema: SCHEMAS[type], status: "success" }];
  return [404, {
    available_types: types,
    message: `Event type '${type}' not found`,
    request_id,
    status: "error",
  }];
}
