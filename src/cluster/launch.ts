import { setTimeout as sleep } from "node:timers/promises";
import { DBOS } from "@dbos-inc/dbos-sdk";
import pg from "pg";
import { ConfigurationError, messageOf } from "../base/errors.js";
import { largestShare } from "../base/fair-lane.js";
import { uptimeMs } from "../base/uptime.js";
import { repeat } from "../engine/repeat.js";
import { explain } from "../store/postgres/failures.js";
import type { PostgresStore } from "../store/postgres/index.js";
import { openPool } from "../store/postgres/pool.js";
import { locks } from "../store/postgres/schema.js";
import { dbosSchema, registerLocalQueue } from "./dbos-internals.js";
import type { Job } from "./jobs.js";
import {
  applicationName,
  applicationVersion,
  clusterMigrations,
  queueName,
  sendersQueueName,
  workflowName,
} from "./schema.js";

const POOL_SIZE = 5;
const LOCK_PAUSE_MS = 50;
const POLL_MS = 50;
/** A smaller correction of the clock only delays the next poll by as much. */
const CLOCK_JUMP_MS = 2_000;
/** The longest that DBOS will wait. The runtime's own grace ends the jobs sooner. */
const DRAIN_MS = 2 ** 31 - 1;

interface LaunchOptions {
  store: PostgresStore;
  concurrency: number;
  /** Never rejects. */
  run(job: Job, id: string): Promise<void>;
  report(message: string): void;
}

/**
 * Makes this process a DBOS executor, named after the store's owner so that one lock tells whether both are alive.
 * Gives the function that takes no more jobs, waits for the running ones and disconnects.
 */
export async function launch({ store, concurrency, run, report }: LaunchOptions): Promise<() => Promise<void>> {
  if (DBOS.isInitialized()) {
    throw new ConfigurationError(
      "DBOS is already running in this process, and there can be only one. Use another process.",
    );
  }
  // Reports a wrong URL in the store's words.
  await store.queueLength();
  await Promise.all([store.owner.announce(), store.relay.open()]);

  registerLocalQueue(queueName, {
    partitionConcurrency: 1,
    workerConcurrency: concurrency,
    minPollingIntervalMs: POLL_MS,
  });
  // Twice the slots, so that a sender whose jobs hang leaves room for another's line.
  registerLocalQueue(sendersQueueName, {
    partitionWorkerConcurrency: largestShare(concurrency),
    workerConcurrency: 2 * concurrency,
    minPollingIntervalMs: POLL_MS,
  });
  DBOS.registerWorkflow((job: Job) => run(job, DBOS.workflowID ?? ""), {
    name: workflowName,
    serialization: "portable",
  });
  // A worker that freezes in one of DBOS's transactions keeps those locks no longer than it keeps its sessions.
  const pool = openPool(
    store.database.config,
    POOL_SIZE,
    `SET idle_in_transaction_session_timeout = ${store.owner.leaseMs}`,
  );
  const stopping = new AbortController();
  let watchingClock: Promise<void> | undefined;
  async function shutDown(): Promise<void> {
    stopping.abort();
    await watchingClock;
    await DBOS.shutdown({ workflowCompletionTimeoutMS: DRAIN_MS, deregister: true });
    await pool.end();
  }
  DBOS.setConfig({
    name: applicationName,
    applicationVersion,
    executorID: store.owner.id,
    systemDatabaseUrl: store.url,
    systemDatabaseSchemaName: dbosSchema,
    systemDatabasePool: pool,
    useListenNotify: false,
    enableOTLP: false,
    // It warns of each failed poll while the database is away, which the store reports once.
    logger: { debug() {}, info() {}, warn() {}, error: (error) => report(`DBOS: ${messageOf(error)}`) },
  });
  try {
    await oneAtATime(store, () => DBOS.launch());
    await store.database.migrate("cluster", clusterMigrations);
    watchingClock = repeat(clockWatcher(), { pauseMs: POLL_MS, signal: stopping.signal, report });
    return shutDown;
  } catch (error) {
    await shutDown();
    throw explain(error, store.database.location);
  }
}

/**
 * DBOS times its next poll by the wall clock, so it would sleep for as long as that is set back. The function that this
 * returns launches it again when that has happened. Running jobs go on meanwhile, and are safe to run twice.
 */
function clockWatcher(): () => Promise<void> {
  let furthestAhead = Date.now() - uptimeMs();
  return async () => {
    const ahead = Date.now() - uptimeMs();
    furthestAhead = Math.max(furthestAhead, ahead);
    if (ahead > furthestAhead - CLOCK_JUMP_MS) return;
    await DBOS.shutdown();
    await DBOS.launch();
    furthestAhead = ahead;
  };
}

/** DBOS's migrations take no lock. This one is polled for, since an index built concurrently waits for any waiter. */
async function oneAtATime({ database }: PostgresStore, work: () => Promise<void>): Promise<void> {
  const client = new pg.Client(database.config).on("error", () => {});
  await client.connect();
  try {
    await client.query("SET idle_session_timeout = '1min'");
    const lock = `SELECT WHERE pg_try_advisory_lock(${locks.launch}, 0)`;
    while ((await client.query(lock)).rowCount === 0) await sleep(LOCK_PAUSE_MS);
    await work();
  } finally {
    await client.end();
  }
}
