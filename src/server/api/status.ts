import type { Hono } from "hono";
import type { RetryResult } from "../../delivery/retrier.ts";
import { renderMetrics } from "../../status/metrics.ts";
import type { Backend } from "../backend.ts";
import type { Routing } from "../exchange.ts";

const RETRY_STATUS: Record<RetryResult["outcome"], number> = {
  delivered: 200,
  obsolete: 200,
  due: 202,
  unknown: 404,
  held: 409,
  refused: 409,
  failed: 502,
  interrupted: 503,
};

export function addStatusRoutes(app: Hono<Routing>, backend: Backend): void {
  // A daemon that is stopping still stores requests, but a balancer should look elsewhere.
  for (const path of ["/", "/healthz", "/metrics", "/api/status"]) {
    app.use(path, (context, next) => {
      const stopping = backend.stopping();
      if (stopping === undefined) return next();
      return Promise.resolve(context.text(path === "/healthz" ? "stopping\n" : `${stopping}\n`, 503));
    });
  }
  app.get("/healthz", () => {
    if (!backend.hasStoppedListener()) return Response.json({ status: "ok" });
    return Response.json({ status: "a listener has stopped" }, { status: 503 });
  });
  app.get("/", async ({ req }) => {
    const { renderPage } = await import("../console/page.ts");
    return renderPage(await backend.status(), req.query("q") ?? "");
  });
  app.get("/api/status", async () => Response.json(await backend.status()));
  app.get(
    "/metrics",
    async () => renderMetrics(await backend.status(), backend.deliveries(), backend.health),
  );
  app.post("/api/failed/:id/retry", async ({ req }) => {
    const result = await backend.retry(req.param("id"));
    return Response.json(result, { status: RETRY_STATUS[result.outcome] });
  });
}
