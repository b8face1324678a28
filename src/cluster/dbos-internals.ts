// All that we use of DBOS beyond its public API. package.json names one version of DBOS for the sake of this file, and
// test/cluster/dbos-internals.test.ts fails when DBOS changes any of it.
import { registerInternalQueue } from "@dbos-inc/dbos-sdk/eventreceiver";

/** DBOS keeps its tables apart from those of any DBOS application of the user's in the same database. */
export const dbosSchema = "archmax_dbos";

/**
 * Registers a queue with limits of this process's own, before the launch. `DBOS.registerQueue` stores one set for all
 * processes, so the last to start would decide the `--concurrency` of every machine.
 */
export const registerLocalQueue: typeof registerInternalQueue = registerInternalQueue;

/** DBOS's jobs, for our stored functions. It has an SQL function that adds a job, but none that finds one. */
export const storedJobs = `(
  SELECT workflow_uuid AS id, executor_id AS executor, status = 'PENDING' AS is_taken FROM ${dbosSchema}.workflow_status
) jobs`;

/**
 * DBOS walks a partitioned queue with one index seek for each partition. While the statistics still say that the queue
 * is empty, as they do when a burst arrives, PostgreSQL scans this other index for each partition instead: 22 s a poll
 * with 10,000 sessions waiting, against 40 ms. So it is built again without the partitioned queues.
 */
export function indexWithout(queues: readonly string[]): string {
  return `
    DROP INDEX IF EXISTS ${dbosSchema}.idx_workflow_status_in_flight_v2;
    CREATE INDEX idx_workflow_status_in_flight_v2 ON ${dbosSchema}.workflow_status (queue_name, status, priority, created_at)
      WHERE status IN ('ENQUEUED', 'PENDING') ${queues.map((queue) => `AND queue_name <> '${queue}'`).join(" ")};`;
}
