import { Hono } from "hono";
import type { Result } from "hono/router";
import { TrieRouter } from "hono/router/trie-router";
import type { RouterRoute } from "hono/types";
import type { Backend } from "./backend.ts";
import { addBadgeRoutes } from "./badge.ts";
import { countRequests } from "./counting.ts";
import { handlerOf, type RequestHandler, type Routing } from "./exchange.ts";
import { checkAdmin, checkNotForeign, holdsBearer, tokenGuard } from "./guards.ts";
import { cloudEventsHandshake } from "./intake/handshakes.ts";
import { addIntakeRoutes } from "./intake/routes.ts";
import { withoutRepeats } from "./log.ts";
import { errorReply, Refusal } from "./refusal.ts";
import { addActionRoutes } from "./api/actions.ts";
import { addEventRoutes } from "./api/events.ts";
import { addFailedRoutes, addRetryRoute } from "./api/failed.ts";
import { addStatusRoutes } from "./api/status.ts";
import { addConsoleRoutes, addFrontPage } from "./console/routes.ts";

const METHODS = ["GET", "POST", "DELETE"];

/** Most requests go where the last one went. */
class RememberingRouter<Route> extends TrieRouter<Route> {
  #last: { method: string; path: string; result: Result<Route> } | undefined;

  override match(method: string, path: string): Result<Route> {
    if (this.#last?.path !== path || this.#last.method !== method) {
      this.#last = { method, path, result: super.match(method, path) };
    }
    return this.#last.result;
  }
}

function routeOf(app: Hono<Routing>, method: string, path: string): RouterRoute | undefined {
  const [matches] = app.router.match(method, path);
  return matches.map(([[, route]]) => route).find((route) => route.method === method);
}

export function createApp(backend: Backend): RequestHandler {
  const { settings, settings: { hooks } } = backend;
  const signed = new Set(
    Object.keys(hooks).filter((name) => hooks[name].verify).map((name) => `/hooks/${name}`),
  );
  const checkToken = tokenGuard(settings);
  const log = withoutRepeats(backend);
  const app = new Hono<Routing>({ strict: false, router: new RememberingRouter() });

  /** A GET of a page changes nothing, unlike that of a ping. */
  function isPage(path: string): boolean {
    const route = routeOf(app, "GET", path);
    return path === "/" || (route !== undefined && !tokenRoutes.has(route) && !path.startsWith("/api/"));
  }

  app.use(
    countRequests(backend, (path) => METHODS.map((each) => routeOf(app, each, path)?.path).find(Boolean)),
  );
  // Before the guards: a badge is for other pages, and for those who hold no token.
  addBadgeRoutes(app, backend);
  app.use(({ env: request, req: { path } }, next) => {
    if (path === "/healthz") return next();
    const handshake = path === "/events" && cloudEventsHandshake(request);
    if (handshake) return Promise.resolve(handshake);
    // Servers send Origin and Referer too. A browser adds neither a signature nor a Bearer token by itself.
    const isServer = !request.headers.has("sec-fetch-site") &&
      (signed.has(path) || (path === "/events" && holdsBearer(request, settings)));
    if (!isServer) checkNotForeign(request, () => isPage(path));
    if (!signed.has(path)) checkToken(request);
    return next();
  });
  // Senders hold `http.token`, so it opens these and never any more.
  addIntakeRoutes(app, backend);
  addStatusRoutes(app, backend);
  addFrontPage(app, backend);
  addRetryRoute(app, backend);
  const tokenRoutes = new Set(app.routes);

  // Every route from here on takes `http.admin_token`.
  app.use(({ env: request, req: { method, path } }, next) => {
    if (routeOf(app, method === "HEAD" ? "GET" : method, path)) checkAdmin(request, settings);
    return next();
  });
  // A browser sends a password only once it has been asked for one.
  app.get("/sign-in", (context) => context.redirect("./", 303));
  addEventRoutes(app, backend);
  addFailedRoutes(app, backend);
  addActionRoutes(app, backend);
  addConsoleRoutes(app, backend);

  app.notFound(({ env: request, req: { path } }) => {
    const allowed = METHODS.filter((method) => routeOf(app, method, path)).join(", ");
    if (!allowed) {
      return errorReply(new Refusal(404, "NOT_FOUND", "there is no such route or hook"), request, log);
    }
    // Some senders try a hook's address first. Hono routes a HEAD as a GET, so it cannot have a route.
    if (request.method === "HEAD" && path.startsWith("/hooks/")) return new Response(null);
    const refusal = new Refusal(405, "METHOD_NOT_ALLOWED", `this route takes ${allowed}`);
    const reply = errorReply(refusal, request, log);
    reply.headers.set("Allow", allowed);
    return reply;
  });
  app.onError((error, { env: request }) => errorReply(error, request, log));
  return handlerOf(app);
}
