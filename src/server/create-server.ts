import { ConfigurationError } from "../errors.js";
import type { AgentOptions, ToolSchemas } from "../sdk/options.js";
import { createRuntime, type Runtime } from "../sdk/runtime.js";
import { createApp } from "./app.js";
import { authenticator } from "./authenticate.js";
import { Catalog } from "./catalog.js";
import { defaultEngine } from "./default-engine.js";
import type { EngineFactory } from "./engine.js";
import { Intake } from "./intake.js";
import { repeat } from "./repeat.js";
import { openTokens, type Tokens } from "./tokens.js";
import { openConnections } from "./webhooks.js";

interface ServerLimits {
  /** The most sessions that run in the background at once. */
  concurrency: number;
  /** The most inputs that may wait, in the store or with a request, before the next gets 429. */
  maxQueue: number;
  maxBodyBytes: number;
}

export interface ServeOptions extends Partial<ServerLimits> {
  engine?: EngineFactory;
  /** Told of invalid edits, and of faults that no request hears about. Writes to stderr unless given. */
  report?: (message: string) => void;
}

export type ServerOptions<Schemas extends ToolSchemas = ToolSchemas> = AgentOptions<Schemas> & ServeOptions;

export interface Server {
  fetch(request: Request): Promise<Response>;
  readonly runtime: Runtime;
  readonly tokens: Tokens;
  /** Answers 503 from now on, and waits up to `graceMs` (30 s) for running turns. The next server resumes the rest. */
  close(options?: { graceMs?: number }): Promise<void>;
}

const RELOAD_MS = 500;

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
  const { concurrency = 1_000, maxQueue = 10_000, maxBodyBytes = 25_000_000 } = options;
  const { engine: makeEngine = defaultEngine, report = console.error } = options;
  for (const [name, value] of Object.entries({ concurrency, maxQueue, maxBodyBytes })) {
    if (!Number.isSafeInteger(value) || value < 1) {
      throw new ConfigurationError(`${name} must be a whole number from 1 up, not ${value}.`);
    }
  }
  const connections = openConnections(runtime.options.connections ?? {}, runtime.env);
  const tokens = openTokens(runtime.store.values);
  const catalog = new Catalog(runtime, report);
  const engine = await makeEngine({ runtime, concurrency, report });
  const draining = new AbortController();
  const app = createApp({
    runtime,
    catalog,
    engine,
    intake: new Intake({ runtime, catalog, engine, maxQueue }),
    authenticate: authenticator(tokens, runtime.options.authenticate),
    connections,
    maxBodyBytes,
    draining: draining.signal,
    report,
  });

  async function pickUpEdits(): Promise<void> {
    if (!(await catalog.refresh())) return;
    for (const { slug, machine } of catalog.workflows()) {
      for (const { id, connection } of machine.triggers.values()) {
        if (connection === undefined || connections.has(connection)) continue;
        report(`/hooks/${slug}/${id} is closed, because the config's connections have no '${connection}'.`);
      }
    }
    await engine.schedule(catalog.schedules());
  }

  await pickUpEdits();
  await engine.start();
  const reloading = repeat(pickUpEdits, { pauseMs: RELOAD_MS, signal: draining.signal, report });
  let closing: Promise<unknown> | undefined;

  return {
    fetch: async (request) => app.fetch(request),
    runtime,
    tokens,
    async close(closeOptions) {
      draining.abort();
      closing ??= Promise.all([engine.drain(), runtime.close(closeOptions), reloading]);
      await closing;
    },
  };
}
