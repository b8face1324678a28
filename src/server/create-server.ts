import type { AgentOptions, ToolSchemas } from "../sdk/options.js";
import { createRuntime, type Runtime } from "../sdk/runtime.js";
import { createApp } from "./app.js";
import { authenticator } from "./authenticate.js";
import { Intake } from "./intake.js";
import { openTokens, type Tokens } from "./tokens.js";
import { openConnections } from "./webhooks.js";
import { checkLimits, openWorker, type WorkerOptions } from "./worker.js";

export interface ServeOptions extends WorkerOptions {
  /** The most inputs that may wait, in the store or with a request, before the next gets 429. */
  maxQueue?: number;
  maxBodyBytes?: number;
}

export const DEFAULT_LIMITS = { maxQueue: 10_000, maxBodyBytes: 25_000_000 };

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
  const { concurrency, maxQueue, maxBodyBytes, engine, report, ...runtimeOptions } = options;
  const runtime = await createRuntime(runtimeOptions);
  try {
    return await serveRuntime(runtime, { concurrency, maxQueue, maxBodyBytes, engine, report });
  } catch (error) {
    await runtime.close({ graceMs: 0 });
    throw error;
  }
}

/** Closing the server closes the runtime. */
export async function serveRuntime(runtime: Runtime, options: ServeOptions): Promise<Server> {
  const {
    maxQueue = DEFAULT_LIMITS.maxQueue,
    maxBodyBytes = DEFAULT_LIMITS.maxBodyBytes,
    report = console.error,
  } = options;
  checkLimits({ maxQueue, maxBodyBytes });
  const connections = openConnections(runtime.options.connections ?? {}, runtime.env);
  const tokens = openTokens(runtime.store.values);
  const { catalog, engine, draining, start, close } = await openWorker(runtime, options);
  const app = createApp({
    runtime,
    catalog,
    engine,
    intake: new Intake({ runtime, catalog, engine, maxQueue }),
    authenticate: authenticator(tokens, runtime.options.authenticate),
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
  return { fetch: async (request) => app.fetch(request), runtime, tokens, close };
}
