import type { Context, Hono } from "hono";
import type { Backend } from "../backend.ts";
import type { Routing } from "../exchange.ts";
import type { View } from "./view.ts";

type Loader = () => Promise<{ default: View }>;

/** These take `http.admin_token`. Each is loaded at its first visit. */
const VIEWS: Record<string, Loader> = {
  "/history": () => import("./views/events.ts"),
  "/history/:id": () => import("./views/event.ts"),
  "/parked": () => import("./views/parked.ts"),
  "/parked/:id": () => import("./views/delivery.ts"),
  "/probe": () => import("./views/probe.ts"),
  "/silences": () => import("./views/silences.ts"),
  "/activity": () => import("./views/activity.ts"),
};

function serve(backend: Backend, load: Loader): (context: Context<Routing>) => Promise<Response> {
  return async ({ env: request, req }) => {
    const [{ renderView }, { default: view }] = await Promise.all([import("./frame.ts"), load()]);
    return renderView(view, backend, request, req.param());
  };
}

export function addFrontPage(app: Hono<Routing>, backend: Backend): void {
  app.get("/", serve(backend, () => import("./views/overview.ts")));
}

export function addConsoleRoutes(app: Hono<Routing>, backend: Backend): void {
  for (const [path, load] of Object.entries(VIEWS)) app.get(path, serve(backend, load));
}
