// The engine for many machines. DBOS holds the queues and the timers; the store's claims keep each session to one writer.
import { messageOf } from "../base/errors.js";
import { type Engine, type EngineOptions, isExpected } from "../engine/port.js";
import { repeat } from "../engine/repeat.js";
import { Schedules } from "../engine/schedules.js";
import { TurnDeferredError } from "../runtime/errors.js";
import { Database } from "../store/postgres/database.js";
import type { PostgresStore } from "../store/postgres/index.js";
import { handOver, type Job, retryOf, runSessionJob } from "./jobs.js";
import { launch } from "./launch.js";
import { Slots } from "./slots.js";
import { adoptFormerQueue, deleteFinishedJobs, strayFinder, takeOver } from "./upkeep.js";

const TAKE_OVER_MS = 300;
const FIRE_TICKS_MS = 250;
const FIND_STRAYS_MS = 3_000;
const DELETE_FINISHED_MS = 60_000;

export function clusterEngine({ runtime, concurrency, report }: EngineOptions, store: PostgresStore): Engine {
  // The store closes as soon as the turns have ended, and jobs that were cut short are handed over after that.
  const database = new Database(store.url, 2);
  const schedules = new Schedules(runtime, report);
  const stopping = new AbortController();
  const slots = new Slots(concurrency, store.database, stopping.signal);
  const running = new Set<string>();
  let shutDown: (() => Promise<void>) | undefined;
  let upkeep: Promise<unknown> | undefined;

  /** Schedules go by the database's clock, so that one machine's wrong clock moves none of them. */
  async function now(): Promise<number> {
    const sql = "SELECT floor(extract(epoch FROM now()) * 1000)::float8 AS now";
    const [row] = await store.database.query<{ now: number }>(sql);
    return Number(row?.now);
  }

  async function run(job: Job, id: string): Promise<void> {
    running.add(id);
    try {
      await runSessionJob(runtime, store.database, job, (sender, work) => slots.run(job, sender, work));
    } catch (error) {
      if (error instanceof TurnDeferredError) {
        return await handOver(database, { job: { ...job, type: "resume", at: error.retryAt }, unique: true }, report);
      }
      const draining = stopping.signal.aborted;
      if (!draining && job.tries === 0 && !isExpected(error)) {
        report(`Could not ${job.type} ${job.subject}, and will retry. ${messageOf(error)}`);
      }
      await handOver(database, draining ? { job: { ...job, at: null } } : retryOf(job, Date.now()), report);
    } finally {
      running.delete(id);
    }
  }

  return {
    async start() {
      shutDown = await launch({ store, concurrency, run, report });
      const { signal } = stopping;
      upkeep = Promise.all([
        repeat(() => takeOver(database), { pauseMs: TAKE_OVER_MS, signal, report }),
        repeat(async () => schedules.fireDue(await now()), { pauseMs: FIRE_TICKS_MS, signal, report }),
        repeat(strayFinder(store.owner.id, running), { pauseMs: FIND_STRAYS_MS, signal, report }),
        repeat(adoptFormerQueue, { pauseMs: DELETE_FINISHED_MS, signal, report }),
        repeat(() => deleteFinishedJobs(signal), { pauseMs: DELETE_FINISHED_MS, signal, report }),
      ]);
    },
    // A firing's job was committed with it, and `takeOver` finds the rest of a fork's turn.
    async run() {},
    schedule: async (latest) => schedules.replace(latest, await now()),
    async drain() {
      stopping.abort();
      await shutDown?.();
      await Promise.all([database.close(), upkeep]);
    },
  };
}
