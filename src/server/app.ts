// Every route, and what is common to their answers.

import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { inspect } from "node:util";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { cors } from "hono/cors";
import { z } from "zod";
import { hidePasswords } from "../base/text.js";
import type { Role } from "../sdk/server-options.js";
import { demand, has } from "./access.js";
import { isInReach } from "./health.js";
import { HttpError, toHttpError } from "./http-error.js";
import { route, type Services, type TypesOf } from "./route.js";
import { chatRoutes } from "./routes/chat.js";
import { inputRoutes } from "./routes/inputs.js";
import { sessionRoutes } from "./routes/sessions.js";
import { statsRoutes } from "./routes/stats.js";
import { timelineRoutes } from "./routes/timeline.js";
import { userTokenRoutes } from "./routes/user-tokens.js";
import { workflowRoutes } from "./routes/workflows.js";
import { ROLES } from "./tokens.js";
import { shownError } from "./visibility.js";

const ROUTES = [
  route(
    "GET /healthz",
    {
      id: "health",
      summary: "Whether the server takes work",
      needs: "nothing",
      answers: { 200: z.object({ status: z.literal("ok") }) },
    },
    async (_, { runtime }) => {
      if (!(await isInReach(runtime.store))) throw new HttpError("unavailable", "The session store does not answer.");
      return { status: "ok" as const };
    },
  ),
  route(
    "GET /v1/me",
    {
      id: "me",
      summary: "Who you are",
      needs: "follow",
      shows: "identity",
      answers: {
        200: z.object({
          name: z.string(),
          role: z.enum(["user", ...ROLES]),
          groups: z.array(z.string()).optional(),
          workflow: z.string().optional(),
        }),
      },
    },
    async ({ identity }) => identity,
  ),
  ...workflowRoutes,
  ...inputRoutes,
  ...sessionRoutes,
  ...timelineRoutes,
  ...statsRoutes,
  ...userTokenRoutes,
  ...chatRoutes,
];

/** The HTTP API as types. Percent-encode each `:parameter` of a path. Any failure is an `ErrorBody`. */
export type Routes = TypesOf<(typeof ROUTES)[number]>;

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

type App = Hono<{ Variables: { role?: Role } }>;

export function createApp(services: Services): App {
  const { catalog, authenticate, users, draining, report } = services;
  const app: App = new Hono();
  const shuttingDown = (): HttpError =>
    new HttpError("unavailable", "The server is shutting down. A turn that had begun continues when it is back.");

  // Pages of the listed sites may call what a user may, and read the refusals too.
  const allowOrigins = cors({
    origin: [...users.origins],
    credentials: true,
    allowMethods: ["GET", "POST"],
    exposeHeaders: ["Retry-After", "Location", "X-Vercel-AI-UI-Message-Stream"],
    maxAge: 600,
  });
  for (const {
    name,
    contract: { needs },
  } of users.origins.size > 0 ? ROUTES : []) {
    if (needs !== "nothing" && has({ role: "user" }, needs)) app.use(patternOf(name), allowOrigins);
  }
  app.use(async (c, next) => {
    if (draining.aborted) c.res = shuttingDown().toResponse();
    else await next();
    for (const [name, value] of Object.entries(HEADERS)) c.res.headers.set(name, value);
  });

  for (const { name, answer } of ROUTES) app.on(name.replace(/ .*/, ""), patternOf(name), (c) => answer(c, services));
  app.get("/openapi.json", async (c) => {
    demand(await authenticate(c.req.raw), "read");
    return c.json((await import("./describe-routes.js")).describeRoutes(ROUTES, catalog.workflows(), c.req.raw));
  });
  app.all("/mcp", async ({ req: { raw } }) => {
    const identity = await authenticate(raw);
    return (await import("./mcp/mcp-server.js")).answerMcp(services, identity, raw);
  });
  // The console's files hold no data, so they need no token.
  const root = join(dirname(createRequire(import.meta.url).resolve("#dist/index.js")), "console");
  app.get("*", serveStatic({ root }));

  app.notFound(({ req }) =>
    new HttpError("not-found", `There is no route ${req.method} ${req.path}. /openapi.json lists them.`).toResponse(),
  );
  app.onError((error, { req, var: { role } }) => {
    const refusal = toHttpError(error);
    const isOurFault = refusal.code === "internal" || refusal.code === "unavailable";
    if (isOurFault && draining.aborted) return shuttingDown().toResponse();
    if (refusal.code === "internal") report(`${req.method} ${req.path} failed. ${hidePasswords(inspect(error))}`);
    else if (isOurFault && refusal !== error) report(`${req.method} ${req.path} failed. ${error.message}`);
    return shownError(role, refusal).toResponse();
  });
  return app;
}

function patternOf(name: string): string {
  return name.replace(/^\w+ /, "").replace(/:path$/, ":path{.+}");
}
