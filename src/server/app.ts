import { inspect } from "node:util";
import { Hono, type MiddlewareHandler } from "hono";
import { HttpError, toHttpError } from "./http-error.js";
import { openApiDocument } from "./openapi.js";
import { routeConsole } from "./routes/console.js";
import { routeSessionActions } from "./routes/session-actions.js";
import { routeSessions } from "./routes/sessions.js";
import { routeTimeline } from "./routes/timeline.js";
import { routeWorkflows } from "./routes/workflows.js";
import type { App, AppEnv, Services } from "./services.js";

const HEADERS = {
  "Content-Security-Policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "font-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob: data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; "),
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Referrer-Policy": "no-referrer",
  "X-Content-Type-Options": "nosniff",
  "Cache-Control": "no-store",
};

export function createApp(services: Services): App {
  const { catalog, authenticate, draining, report } = services;
  const app: App = new Hono();
  const shuttingDown = (): HttpError =>
    new HttpError("unavailable", "The server is shutting down. A turn that had begun continues when it is back.");

  const identify: MiddlewareHandler<AppEnv> = async (c, next) => {
    c.set("identity", await authenticate(c.req.raw));
    await next();
  };

  app.use(async (c, next) => {
    if (draining.aborted) c.res = shuttingDown().toResponse();
    else await next();
    for (const [name, value] of Object.entries(HEADERS)) c.res.headers.set(name, value);
  });
  app.use("/v1/*", identify);

  app.get("/healthz", (c) => c.json({ status: "ok" }));
  app.get("/openapi.json", identify, (c) => c.json(openApiDocument(catalog.workflows())));
  app.get("/v1/me", (c) => c.json(c.var.identity));
  app.all("/mcp", identify, async (c) =>
    (await import("./mcp/http.js")).answerMcp(services, c.var.identity, c.req.raw),
  );
  routeWorkflows(app, services);
  routeSessions(app, services);
  routeTimeline(app, services);
  routeSessionActions(app, services);
  routeConsole(app);

  app.notFound(({ req }) =>
    new HttpError("not-found", `There is no route ${req.method} ${req.path}. /openapi.json lists them.`).toResponse(),
  );
  app.onError((error, { req }) => {
    const refusal = toHttpError(error);
    const isOurFault = refusal.code === "internal" || refusal.code === "unavailable";
    if (isOurFault && draining.aborted) return shuttingDown().toResponse();
    if (refusal.code === "internal") report(`${req.method} ${req.path} failed. ${inspect(error)}`);
    else if (isOurFault && refusal !== error) report(`${req.method} ${req.path} failed. ${error.message}`);
    return refusal.toResponse();
  });
  return app;
}
