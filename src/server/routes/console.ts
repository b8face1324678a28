import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { serveStatic } from "@hono/node-server/serve-static";
import type { App } from "../services.js";

/** The console's files hold no data, so they need no token. */
export function routeConsole(app: App): void {
  const root = join(dirname(createRequire(import.meta.url).resolve("#dist/index.js")), "console");
  app.get("*", serveStatic({ root }));
}
