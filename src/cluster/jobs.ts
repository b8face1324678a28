import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../base/errors.js";
import type { Runtime } from "../sdk/runtime.js";
import { decode } from "../store/encoding.js";
import type { Database } from "../store/postgres/database.js";
import { queueName } from "./schema.js";

const FIRST_RETRY_MS = 1_000;
const LAST_RETRY_MS = 60_000;

/** A reminder to look at a session. The store says what there is to do, so running one twice is safe. */
export interface Job {
  type: "resume" | "wake";
  /** The session's id, as the store encodes it. */
  subject: string;
  /** When it may run, unless at once. */
  at: number | null;
  /** How many jobs before it failed at the same work. */
  tries: number;
  /** Set on a job that has waited for its sender's share. */
  isInSendersLine?: true;
}

/** Does the work in one of the worker's slots, or leaves it to another job. */
type InSlot = (sender: string, work: () => Promise<void>) => Promise<void>;

/** Jobs added with `unique` are one job if they have the same type, subject and time. */
export async function addJob(database: Database, job: Job, { unique = false } = {}): Promise<void> {
  const { type, subject, at, tries } = job;
  const id = unique ? `${type}:${at}:${createHash("sha256").update(subject).digest("base64url")}` : null;
  await database.query("SELECT archmax.add_job($1, $2, $3, $4, $5, $6)", [queueName, id, type, subject, at, tries]);
}

export async function addToSendersLine(database: Database, job: Job, sender: string): Promise<void> {
  const waiting: Job = { ...job, isInSendersLine: true };
  await database.query("SELECT archmax.add_senders_job($1, $2)", [sender, JSON.stringify(waiting)]);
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

interface Standing {
  running: boolean;
  /** The number of the newest firing that waits. */
  firing: string | null;
  wake: number | null;
  /** Whoever sent the next input, or else started the session. */
  sender: string;
}

const selectStanding = `
  SELECT
    status IS NOT DISTINCT FROM 'running' AS running,
    (SELECT max(number) FROM archmax.firings WHERE session = $1) AS firing,
    wake,
    coalesce((SELECT sender FROM archmax.firings WHERE session = $1 ORDER BY number LIMIT 1), principal, '') AS sender
  FROM (SELECT) one LEFT JOIN archmax.sessions ON id = $1`;

const selectFiring = "SELECT FROM archmax.firings WHERE session = $1 AND number = $2";

/** Does what the job is a reminder of, unless that is done already. Rejects if the session needs another look. */
export async function runSessionJob(runtime: Runtime, database: Database, job: Job, inSlot: InSlot): Promise<void> {
  const [standing] = await database.query<Standing>(selectStanding, [job.subject]);
  const sessionId = decode(job.subject);
  if (job.type === "wake") {
    // A timer that was moved has a job of its own. The clock that let this job run may be ahead of this machine's.
    if (standing?.wake == null || standing.wake > Math.max(job.at ?? 0, Date.now())) return;
    return inSlot(standing.sender, async () => void (await runtime.wake(sessionId)));
  }
  if (!standing?.running && !standing?.firing) return;
  const { sender, firing } = standing;
  await inSlot(sender, async () => {
    await runtime.resume(sessionId, { whenDue: true });
    // A cancel that falls between two turns stops the later ones without an error.
    const left = firing && (await database.query(selectFiring, [job.subject, firing])).length > 0;
    if (left) await addJob(database, { ...job, at: null });
  });
}
