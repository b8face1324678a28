import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../base/errors.js";
import type { Database } from "../store/postgres/database.js";
import type { Queue } from "./schema.js";

const FIRST_RETRY_MS = 1_000;
const LAST_RETRY_MS = 60_000;

/** A reminder to look at a session or a schedule. The store says what there is to do, so running one twice is safe. */
export interface Job {
  queue: Queue;
  type: "resume" | "wake" | "tick";
  /** The session's id or the schedule's key, as the store encodes it. */
  subject: string;
  /** When it may run, unless at once. */
  at: number | null;
  /** How many jobs before it failed at the same work. */
  tries: number;
}

/** Jobs added with `unique` are one job if they have the same type, subject and time. */
export async function addJob(database: Database, job: Job, { unique = false } = {}): Promise<void> {
  const { queue, type, subject, at, tries } = job;
  const id = unique ? `${type}:${at}:${createHash("sha256").update(subject).digest("base64url")}` : null;
  await database.query("SELECT archmax.add_job($1, $2, $3, $4, $5, $6)", [queue, id, type, subject, at, tries]);
}

/** The next try of a job that failed. It waits in DBOS, where it takes no worker's slot. */
export function retryOf(job: Job, now: number): { job: Job; unique: boolean } {
  const delayMs = Math.min(FIRST_RETRY_MS * 2 ** job.tries, LAST_RETRY_MS);
  // On whole minutes, all the jobs that keep failing for one session become one.
  const unique = delayMs === LAST_RETRY_MS;
  const at = unique ? Math.round(now / delayMs + 1) * delayMs : now + delayMs;
  return { job: { ...job, at, tries: job.tries + 1 }, unique };
}

/** Never gives up, because a job may end only when its work is done or another job has it. */
export async function handOver(
  database: Database,
  { job, unique }: { job: Job; unique?: boolean },
  report: (message: string) => void,
): Promise<void> {
  while (!database.isClosed) {
    try {
      return await addJob(database, job, { unique });
    } catch (error) {
      report(`Could not put off the work on ${job.subject}, and will retry. ${messageOf(error)}`);
      await sleep(FIRST_RETRY_MS);
    }
  }
}
