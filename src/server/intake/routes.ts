import type { Context, Hono } from "hono";
import { lenientDecoder } from "../../util/charset.ts";
import { shorten } from "../../util/text.ts";
import { charsetOf } from "../../io/media_type.ts";
import { receipt } from "../../store/publishing.ts";
import type { Backend } from "../backend.ts";
import { BodyReader } from "./body.ts";
import { cloudEventEntries } from "./cloudevents.ts";
import { jsonBody } from "./content.ts";
import { hookEntry, publishedEntry } from "./entries.ts";
import { requestKeeper } from "./keep.ts";
import { jsonReply, type RequestHeaders, type Routing } from "../exchange.ts";
import { Refusal } from "../refusal.ts";
import { SCHEMES } from "../signatures/registry.ts";
import { reportedTransition } from "./reported.ts";

const LONGEST_PING_REASON = 200;

type Intake = (body: Uint8Array, headers: RequestHeaders, context: Context) => Promise<Response>;

function accepted(details: object = {}): Response {
  return jsonReply({ status: "accepted", ...details }, 202);
}

/** The routes that store something. Each answers 2xx only once it is on disk. */
export function addIntakeRoutes(
  app: Hono<Routing>,
  { settings, reservedEvents, journal, prober, clock, requests }: Backend,
): void {
  const bodies = new BodyReader(settings.max_body, clock);
  const withBody = (take: Intake) => (context: Context<Routing>): Promise<Response> =>
    bodies.with(context.env, (body) => take(body.unpack(), context.env.headers, context));

  app.post(
    "/api/v1/notification",
    withBody(async (body, headers) => {
      await journal.log.append([publishedEntry(headers, body, reservedEvents)]);
      const reply = receipt(clock.now());
      return jsonReply(reply, 200, { "X-Request-ID": reply.request_id });
    }),
  );

  app.post(
    "/events",
    withBody(async (body, headers) => {
      await journal.log.append(cloudEventEntries(headers, body, reservedEvents));
      return accepted();
    }),
  );

  for (const [name, hook] of Object.entries(settings.hooks)) {
    const scheme = hook.verify && SCHEMES[hook.verify.scheme];
    const keep = hook.keep_request ? requestKeeper(hook, settings) : undefined;
    app.on(
      ["POST", "PUT", "PATCH"],
      `/hooks/${name}`,
      ({ env }) =>
        bodies.with(env, async ({ bytes, unpack }) => {
          const request = { url: env.url, headers: env.headers, body: bytes };
          const greeting = scheme?.unsignedHandshake?.(request);
          if (greeting) return greeting;
          scheme?.check(request, hook.verify!, clock.now());
          const entry = await hookEntry(name, hook, env, unpack());
          const answer = scheme?.handshake?.(entry.payload);
          if (answer) return answer;
          await journal.log.append([keep ? { ...entry, request: keep(env, bytes) } : entry]);
          requests.noteAccepted(name);
          return scheme?.accepted?.() ?? accepted();
        }),
    );
  }

  app.post(
    "/probes",
    withBody(async (body, headers) => {
      const transition = reportedTransition(jsonBody(headers, body), clock.now());
      await prober.stateStore.report(transition);
      return accepted({ transition_id: transition.transition_id });
    }),
  );

  async function ping({ req }: Context, failure?: string): Promise<Response> {
    const service = { scope: req.param("scope")!, name: req.param("name")! };
    if (await prober.ping(service, failure)) return jsonReply({ status: "ok" });
    throw new Refusal(404, "NOT_FOUND", "no service with this scope and name has a heartbeat probe");
  }

  app.on(["GET", "POST"], "/ping/:scope/:name", withBody((_body, _headers, context) => ping(context)));
  app.on(
    ["GET", "POST"],
    "/ping/:scope/:name/fail",
    withBody((body, headers, context) => {
      // Refusing bad text would hide the failure.
      const decode = lenientDecoder(charsetOf(headers.get("content-type")));
      const said = decode(body.subarray(0, 4 * LONGEST_PING_REASON)).trim();
      return ping(context, `reported failure${said && `: ${shorten(said, LONGEST_PING_REASON)}`}`);
    }),
  );
}
