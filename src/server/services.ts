import type { Context, Hono } from "hono";
import type { Runtime } from "../sdk/runtime.js";
import type { Accepted, Identity, Outcome } from "./api-types.js";
import type { Authenticator } from "./authenticate.js";
import type { Catalog } from "./catalog.js";
import type { Engine } from "./engine.js";
import type { Intake, Manner } from "./intake.js";
import type { Verifier } from "./webhooks.js";

/** What routes work through. */
export interface Services {
  runtime: Runtime;
  catalog: Catalog;
  engine: Engine;
  intake: Intake;
  authenticate: Authenticator;
  connections: ReadonlyMap<string, Verifier>;
  maxBodyBytes: number;
  /** Aborts when the server begins to drain. */
  draining: AbortSignal;
  report(message: string): void;
}

export type AppEnv = { Variables: { identity: Identity } };
export type App = Hono<AppEnv>;

export function mannerOf({ req }: Context): Manner {
  const preferences = (req.header("prefer") ?? "").toLowerCase().split(/[,;]/);
  return {
    idempotencyKey: req.header("idempotency-key"),
    async: preferences.some((preference) => preference.trim() === "respond-async"),
  };
}

export function locationOf(sessionId: string): string {
  return `/v1/sessions/${encodeURIComponent(sessionId)}`;
}

export function respond(c: Context, answer: Outcome | Accepted): Response {
  if ("kind" in answer) return c.json(answer);
  return c.json(answer, 202, { Location: locationOf(answer.sessionId), "Preference-Applied": "respond-async" });
}
