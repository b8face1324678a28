// DBOS recovers only the work of an executor that comes back under its own name, and keeps finished jobs for ever.
import { DBOS, type GetWorkflowsInput } from "@dbos-inc/dbos-sdk";
import type { Database } from "../store/postgres/database.js";
import { formerQueueName, queueName, sendersQueueName } from "./schema.js";

/** Long enough that nothing is still about to add a job of the same name. */
const KEEP_FINISHED_MS = 5 * 60_000;
const DELETED_AT_ONCE = 1_000;

/** Hands dead workers' jobs back to their queues. Two workers may both do so: a job can safely run twice. */
export async function takeOver(database: Database): Promise<void> {
  const rows = await database.query<{ id: string }>("SELECT archmax.notice_deaths() AS id");
  await requeue(rows.map(({ id }) => id));
}

/**
 * A connection that breaks while jobs are being taken can leave them in this worker's name without its knowing.
 * Each call of the function that this returns hands back those that were not running here at the call before either.
 */
export function strayFinder(executorId: string, running: { has(id: string): boolean }): () => Promise<void> {
  let before = new Set<string>();
  return async () => {
    const taken = await DBOS.listWorkflows({ executorId, status: "PENDING", loadInput: false, loadOutput: false });
    const strays = taken.map(({ workflowID }) => workflowID).filter((id) => !running.has(id));
    await requeue(strays.filter((id) => before.has(id)));
    before = new Set(strays);
  };
}

export async function deleteFinishedJobs(signal: AbortSignal): Promise<void> {
  const completedBefore = new Date(Date.now() - KEEP_FINISHED_MS).toISOString();
  const query = { status: "SUCCESS", completedBefore, loadInput: false, loadOutput: false } as const;
  while (!signal.aborted) {
    const finished = await DBOS.listWorkflows({ ...query, limit: DELETED_AT_ONCE });
    if (finished.length > 0) await DBOS.deleteWorkflows(finished.map(({ workflowID }) => workflowID));
    if (finished.length < DELETED_AT_ONCE) return;
  }
}

async function requeue(workflowIDs: string[]): Promise<void> {
  if (workflowIDs.length > 0) await resumeAll({ workflowIDs, status: "PENDING" });
}

export function adoptFormerQueue(): Promise<void> {
  return resumeAll({ queueName: formerQueueName, status: ["ENQUEUED", "DELAYED"] });
}

/** Unless it is told the queue, DBOS resumes a job on one of its own, outside the limits and the order. */
async function resumeAll(query: GetWorkflowsInput): Promise<void> {
  const jobs = await DBOS.listWorkflows({ ...query, loadInput: false, loadOutput: false });
  for (const queue of [queueName, sendersQueueName]) {
    const own = jobs.filter((job) => (job.queueName === sendersQueueName) === (queue === sendersQueueName));
    const ids = own.map((job) => job.workflowID);
    if (ids.length > 0) await DBOS.resumeWorkflows(ids, { queueName: queue });
  }
}
