// A worker's slots. A job whose sender has used its share goes back to DBOS, into a line of that sender's own.
import { FairLane } from "../base/fair-lane.js";
import type { Database } from "../store/postgres/database.js";
import { addJob, addToSendersLine, type Job } from "./jobs.js";

export class Slots {
  readonly #lane: FairLane;
  readonly #database: Database;
  readonly #stopping: AbortSignal;
  /** By type and session, the jobs that are here, each with the latest one that has come for the same since. */
  readonly #here = new Map<string, Job | undefined>();

  constructor(concurrency: number, database: Database, stopping: AbortSignal) {
    this.#lane = new FairLane(concurrency, { hasShares: true });
    this.#database = database;
    this.#stopping = stopping;
  }

  /** Runs `work` in a slot, unless it leaves the work to another job. */
  async run(job: Job, sender: string, work: () => Promise<void>): Promise<void> {
    const key = `${job.type} ${job.subject}`;
    // A sender's line does not keep a session's jobs apart, and they would take a slot each to wait for one another.
    if (this.#here.has(key)) return void this.#here.set(key, job);
    if (!job.isInSendersLine && !this.#lane.hasPlaceFor(sender)) {
      return addToSendersLine(this.#database, job, sender);
    }
    this.#here.set(key, undefined);
    let later: Job | undefined;
    try {
      const free = await this.#lane.take({ sender }, this.#stopping);
      await work().finally(free);
    } finally {
      later = this.#here.get(key);
      this.#here.delete(key);
    }
    if (later) await addJob(this.#database, later);
  }
}
