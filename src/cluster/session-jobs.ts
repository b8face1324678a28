import { limits } from "../base/limits.js";
import type { Runtime } from "../sdk/runtime.js";
import { decode } from "../store/encoding.js";
import type { Database } from "../store/postgres/database.js";
import { addJob, type Job } from "./jobs.js";

/**
 * A session that kills its worker takes all the others on it down too, and they move to the next worker together.
 * After this many deaths each is tried apart from the rest, so that only the culprit uses up its tries.
 */
const DEATHS_OF_A_SUSPECT = limits.turnTries / 2;

interface Standing {
  running: boolean;
  /** The number of the newest firing that waits. */
  firing: string | null;
  wake: number | null;
  deaths: number;
}

const selectStanding = `
  SELECT
    status IS NOT DISTINCT FROM 'running' AS running,
    (SELECT max(number) FROM archmax.firings WHERE session = $1) AS firing,
    wake,
    (SELECT count(*)::int FROM archmax.deaths WHERE session = $1) AS deaths
  FROM (SELECT) one LEFT JOIN archmax.sessions ON id = $1`;

const selectFiring = "SELECT FROM archmax.firings WHERE session = $1 AND number = $2";

/** Does what the job is a reminder of, unless that is done already. Rejects if the session needs another look. */
export async function runSessionJob(runtime: Runtime, database: Database, job: Job): Promise<void> {
  const [standing] = await database.query<Standing>(selectStanding, [job.subject]);
  const sessionId = decode(job.subject);
  if (job.type === "wake") {
    // A timer that was moved has a job of its own. The clock that let this job run may be ahead of this machine's.
    if (standing?.wake == null || standing.wake > Math.max(job.at ?? 0, Date.now())) return;
    await runtime.wake(sessionId);
    return;
  }
  if (!standing?.running && !standing?.firing) return;
  if (standing.deaths >= DEATHS_OF_A_SUSPECT && job.queue !== "suspects") {
    return addJob(database, { ...job, queue: "suspects", at: null });
  }
  await runtime.resume(sessionId);
  // A cancel that falls between two turns stops the later ones without an error.
  const left = standing.firing && (await database.query(selectFiring, [job.subject, standing.firing])).length > 0;
  if (left) await addJob(database, { ...job, at: null });
}
