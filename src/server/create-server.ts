// Putting a server together, and on a port.
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { ConfigurationError, checkLimits, messageOf } from "../base/errors.js";
import { repeat } from "../engine/repeat.js";
import type { AgentOptions, ToolSchemas } from "../sdk/options.js";
import { createRuntime, type Runtime } from "../sdk/runtime.js";
import { createApp } from "./app.js";
import { authenticator } from "./authenticate.js";
import { EndUsers } from "./end-users.js";
import { Intake } from "./intake.js";
import { type QueueLimits, QueueRoom } from "./queue-room.js";
import { openTokens, type Tokens } from "./tokens.js";
import { removeExpiredUserTokens } from "./user-tokens.js";
import { openConnections } from "./webhook-signatures.js";
import { openWorker, type WorkerOptions } from "./worker.js";

export interface ServeOptions extends WorkerOptions, QueueLimits {
  maxBodyBytes?: number;
}

export const MAX_BODY_BYTES = 25_000_000;

const TIDY_MS = 600_000;

export type ServerOptions<Schemas extends ToolSchemas = ToolSchemas> = AgentOptions<Schemas> & ServeOptions;

export interface Server {
  fetch(request: Request): Promise<Response>;
  readonly runtime: Runtime;
  readonly tokens: Tokens;
  /** Answers 503 from now on, and waits up to `graceMs` (30 s) for running turns. The next server resumes the rest. */
  close(options?: { graceMs?: number }): Promise<void>;
}

/** Serves every workflow of a workspace. Timers, schedules and interrupted sessions run from now until `close`. */
export async function createServer<Schemas extends ToolSchemas>(options: ServerOptions<Schemas> = {}): Promise<Server> {
  const { concurrency, maxQueue, maxSessionQueue, maxRate, maxBodyBytes, engine, report, ...runtimeOptions } = options;
  const runtime = await createRuntime(runtimeOptions);
  try {
    return await serveRuntime(runtime, {
      concurrency,
      maxQueue,
      maxSessionQueue,
      maxRate,
      maxBodyBytes,
      engine,
      report,
    });
  } catch (error) {
    await runtime.close({ graceMs: 0 });
    throw error;
  }
}

/** Closing the server closes the runtime. */
export async function serveRuntime(runtime: Runtime, options: ServeOptions): Promise<Server> {
  const { maxBodyBytes = MAX_BODY_BYTES, report = console.error } = options;
  checkLimits({ maxBodyBytes });
  const room = new QueueRoom(runtime.store, options);
  const connections = openConnections(runtime.options.connections ?? {}, runtime.env);
  const tokens = openTokens(runtime.store.values);
  const users = new EndUsers(runtime.options.users);
  const { catalog, engine, draining, start, close } = await openWorker(runtime, options);
  const app = createApp({
    runtime,
    catalog,
    engine,
    intake: new Intake({ runtime, catalog, engine, users, room }),
    authenticate: authenticator(runtime, tokens, users.origins),
    users,
    connections,
    maxBodyBytes,
    draining,
    report,
  });

  function reportClosedHooks(): void {
    for (const { slug, machine } of catalog.workflows()) {
      for (const { id, connection } of machine.triggers.values()) {
        if (connection === undefined || connections.has(connection)) continue;
        report(`/hooks/${slug}/${id} is closed, because the config's connections have no '${connection}'.`);
      }
    }
  }

  await start(reportClosedHooks);
  void repeat(() => removeExpiredUserTokens(runtime), { pauseMs: TIDY_MS, signal: draining, report });
  return { fetch: async (request) => app.fetch(request), runtime, tokens, close };
}

export interface Listener {
  /** With the port that was really bound, and no slash at the end. */
  url: string;
  /** Drains the server, and then closes its connections. */
  close: Server["close"];
}

const DEFAULT_PORT = 8787;
const DEFAULT_HOST = "127.0.0.1";

/** Longer than the 60 s for which common proxies keep an idle connection, so that they are the ones to close it. */
const KEEP_ALIVE_MS = 65_000;
/** How long a client may take none of an answer that is waiting for it. */
const STALL_MS = 30_000;
const BACKLOG = 4_096;
/** For the last answers to reach slow clients. */
const FLUSH_MS = 1_000;

/** Puts a server on a port. Port 0 takes any that is free. */
export async function listen(
  server: Server,
  { port = DEFAULT_PORT, host = DEFAULT_HOST }: { port?: number; host?: string } = {},
): Promise<Listener> {
  // Host tools and model providers share this process, and must find the real Request and Response.
  const handler = getRequestListener((request) => server.fetch(request), { overrideGlobalObjects: false });
  const http = createHttpServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    response.setTimeout(STALL_MS, () => response.writableLength > 0 && response.destroy());
    void handler(request, response);
  });
  try {
    await once(http.listen({ port, host, backlog: BACKLOG }), "listening");
  } catch (cause) {
    throw new ConfigurationError(
      `Could not listen on ${host}:${port} (${messageOf(cause)}). Choose another --port or --host.`,
      { cause },
    );
  }

  const url = `http://${host.includes(":") ? `[${host}]` : host}:${(http.address() as AddressInfo).port}`;
  server.runtime.serve({ url });
  return {
    url,
    async close(options) {
      await server.close(options);
      const timer = setTimeout(() => http.closeAllConnections(), FLUSH_MS);
      await new Promise((resolve) => http.close(resolve));
      clearTimeout(timer);
    },
  };
}
