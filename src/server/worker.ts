// A server without its HTTP: the engine, kept in step with the workspace's files.
import { checkLimits } from "../base/errors.js";
import type { Engine, EngineFactory } from "../engine/port.js";
import { repeat } from "../engine/repeat.js";
import type { Runtime } from "../sdk/runtime.js";
import { Catalog } from "./catalog.js";
import { defaultEngine } from "./default-engine.js";

const RELOAD_MS = 500;
const TIDY_MS = 60_000;

export interface WorkerOptions {
  /** The most sessions that run in the background at once: 1,000 unless given. */
  concurrency?: number;
  /** The one that goes with the store unless given. */
  engine?: EngineFactory;
  /** Told of invalid edits, and of faults that no request hears about. Writes to stderr unless given. */
  report?: (message: string) => void;
}

export interface Worker {
  readonly catalog: Catalog;
  readonly engine: Engine;
  /** Aborts when `close` is called. */
  readonly draining: AbortSignal;
  /** `onRead` is called each time that the workspace has been read. */
  start(onRead?: () => void): Promise<void>;
  /** Takes no more work, and closes the runtime. */
  close(options?: { graceMs?: number }): Promise<void>;
}

export async function openWorker(runtime: Runtime, options: WorkerOptions): Promise<Worker> {
  const { concurrency = 1_000, engine: makeEngine = defaultEngine, report = console.error } = options;
  checkLimits({ concurrency });
  const catalog = new Catalog(runtime, report);
  const engine = await makeEngine({ runtime, concurrency, report });
  const draining = new AbortController();
  runtime.serve({ report });
  // Warnings are not stored, and nobody may be following the session.
  runtime.subscribe((event) => {
    if (event.type === "warning" && event.sessionId) {
      const session = `Session '${event.sessionId}'`;
      report(event.message.startsWith(session) ? event.message : `${session}: ${event.message}`);
    }
    if (event.type === "turn-end" && event.code === "turn-error" && !event.sessionId?.includes("~")) {
      report(`Session '${event.sessionId}' failed, and 'archmax retry' continues it. ${event.reason}`);
    }
  });
  let upkeep: Promise<unknown> | undefined;
  let closing: Promise<unknown> | undefined;

  return {
    catalog,
    engine,
    draining: draining.signal,
    async start(onRead) {
      let isScheduled = false;
      async function pickUpEdits(): Promise<void> {
        if (await catalog.refresh()) {
          isScheduled = false;
          onRead?.();
        }
        // Tried again until the store has taken them.
        if (!isScheduled) await engine.schedule(catalog.schedules());
        isScheduled = true;
      }
      await pickUpEdits();
      await engine.start();
      const { signal } = draining;
      upkeep = Promise.all([
        repeat(pickUpEdits, { pauseMs: RELOAD_MS, signal, report }),
        repeat(runtime.tidy, { pauseMs: TIDY_MS, signal, report }),
      ]);
    },
    async close(closeOptions) {
      draining.abort();
      closing ??= Promise.all([engine.drain(), runtime.close(closeOptions), upkeep]);
      await closing;
    },
  };
}
