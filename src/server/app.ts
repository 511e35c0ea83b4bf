import { Hono } from "hono";
import type { Backend } from "./backend.ts";
import { handlerOf, type RequestHandler, type Routing } from "./exchange.ts";
import { checkLoopbackHost, checkNotForeign, checkToken } from "./guards.ts";
import { addIntakeRoutes } from "./intake/routes.ts";
import { errorReply, Refusal, withoutRepeats } from "./refusal.ts";
import { addEventRoutes } from "./api/events.ts";
import { addStatusRoutes } from "./api/status.ts";

function takes(app: Hono<Routing>, method: string, path: string): boolean {
  const [matches] = app.router.match(method, path);
  return matches.some(([[, route]]) => route.method === method);
}

export function createApp(backend: Backend): RequestHandler {
  const { token, hooks } = backend.settings;
  const signed = new Set(
    Object.keys(hooks).filter((name) => hooks[name].verify).map((name) => `/hooks/${name}`),
  );
  const log = withoutRepeats(backend);
  const app = new Hono<Routing>({ strict: false });

  app.use(({ env: request, req: { path } }, next) => {
    if (path === "/healthz") return next();
    checkNotForeign(request, path === "/");
    if (token === undefined) checkLoopbackHost(request);
    else if (!signed.has(path)) checkToken(request, token);
    return next();
  });
  addIntakeRoutes(app, backend);
  addStatusRoutes(app, backend);
  addEventRoutes(app, backend);
  app.notFound(({ req: { path } }) => {
    const allowed = ["GET", "POST"].filter((method) => takes(app, method, path)).join(", ");
    if (!allowed) return errorReply(new Refusal(404, "NOT_FOUND", "there is no such route or hook"), log);
    const reply = errorReply(new Refusal(405, "METHOD_NOT_ALLOWED", `this route takes ${allowed}`), log);
    reply.headers.set("Allow", allowed);
    return reply;
  });
  app.onError((error) => errorReply(error, log));
  return handlerOf(app);
}
