import { availableParallelism } from "node:os";
import { messageOf } from "../base/errors.js";
import { uptimeMs } from "../base/uptime.js";
import { failJob, type Job, Thread } from "./thread.js";

const INSPECTION_INTERVAL_MS = 25;
/** Starting a worker costs as much as hundreds of steps, so another is added only for a backlog. */
const BACKLOG_STEPS = 32;
const SPARE_WORKER_IDLE_MS = 30_000;
const CORES = availableParallelism();
/** Past this many workers for steps on their first try, taking one back is quicker than starting another. */
const FIRST_TRY_WORKERS = Math.max(6, 2 * CORES);
/** A step that ends within this time is never asked to yield. */
const YIELD_AFTER_MS = 300;

/**
 * Spreads steps over worker threads. Short steps queue on a few workers; a worker that a long step has stalled is
 * left to it, and another takes its place. When there can be no other, the longest step yields its worker and runs
 * again later. Steps that have yielded never hold more than half of the workers.
 */
export class Scheduler {
  readonly #workers: number;
  readonly #maxWorkers: number;
  #threads: Thread[] = [];
  #queue = new Set<Job>();
  readonly #yielded = new Set<Job>();
  readonly #submittedAt = new WeakMap<Job, number>();
  #inspection: NodeJS.Timeout | undefined;
  #retirement: NodeJS.Timeout | undefined;

  /** `workers` share the short steps. `maxWorkers` also counts those that long steps occupy. */
  constructor({ workers = Math.max(1, Math.min(4, CORES - 1)), maxWorkers = 32 } = {}) {
    this.#workers = workers;
    this.#maxWorkers = maxWorkers;
  }

  /** Starts a worker ahead of need. The function that is returned has it load its engine ahead too. */
  warm(): (() => void) | undefined {
    try {
      const thread = this.#startThread();
      return () => thread.loadEngine();
    } catch {
      // The first evaluation meets the same failure, and reports it.
      return undefined;
    }
  }

  submit(job: Job): void {
    this.#submittedAt.set(job, uptimeMs());
    (job.hasYielded ? this.#yielded : this.#queue).add(job);
    this.#inspection ??= setInterval(() => this.#inspect(), INSPECTION_INTERVAL_MS).unref();
    this.#dispatch();
  }

  /** The job is settled as soon as it is certain not to be running. */
  cancel(job: Job): void {
    if (this.#queue.delete(job) || this.#yielded.delete(job)) failJob(job, "cancelled");
    else for (const thread of this.#threads) thread.cancel(job);
  }

  /** Every job must have been cancelled. */
  async close(): Promise<void> {
    clearInterval(this.#inspection);
    clearTimeout(this.#retirement);
    await Promise.all(this.#threads.map((thread) => thread.end()));
  }

  #dispatch(): void {
    for (const job of this.#queue) {
      try {
        const thread = this.#chooseThread();
        if (!thread) return;
        thread.send(job);
      } catch (error) {
        failJob(job, `the sandbox could not start a worker: ${messageOf(error)}`);
      }
      this.#queue.delete(job);
    }
  }

  #chooseThread(): Thread | undefined {
    let best: Thread | undefined;
    let flowing = 0;
    let alive = 0;
    for (const thread of this.#threads) {
      if (thread.isEnding) continue;
      alive++;
      if (!thread.isStalled) flowing++;
      if (thread.hasRoom && (!best || thread.load < best.load)) best = thread;
    }
    // Long steps come in crowds, so from the second on each one adds a worker, and the crowd is spread in few rounds.
    const extra = Math.max(0, alive - flowing - 1);
    const needsAnother = !best || best.load >= (extra > 0 ? 1 : BACKLOG_STEPS);
    return needsAnother && flowing < this.#workers + extra && this.#mayGrow() ? this.#startThread() : best;
  }

  #mayGrow(): boolean {
    const alive = this.#threads.filter((thread) => !thread.isEnding);
    return alive.length < this.#maxWorkers && alive.filter((thread) => !thread.isKept).length < FIRST_TRY_WORKERS;
  }

  #startThread(): Thread {
    const thread = new Thread(() => this.#dispatch());
    this.#threads = [...this.#threads.filter((other) => !other.isEnding || other.load > 0), thread];
    return thread;
  }

  #inspect(): void {
    const now = uptimeMs();
    const withdrawn = this.#threads.flatMap((thread) => thread.inspect(now));
    if (withdrawn.length > 0) this.#queue = new Set([...withdrawn, ...this.#queue]);
    const stalled = this.#threads.filter((thread) => thread.isStalled && !thread.isEnding);
    for (const thread of this.#threads) thread.crowding = stalled.length / CORES;
    if (stalled.length > 1) this.#putLikelyShortFirst(stalled);
    this.#readmitOne();
    this.#dispatch();
    if (!this.#mayGrow() && [...this.#queue].some((job) => !job.hasYielded)) {
      const overdue = stalled.filter(({ busySince }) => now - busySince > YIELD_AFTER_MS);
      overdue.sort((left, right) => left.busySince - right.busySince).some((thread) => thread.askToYield());
    }
    if (this.#yielded.size > 0 || this.#threads.some((thread) => thread.load > 0)) return;

    clearInterval(this.#inspection);
    this.#inspection = undefined;
    if (this.#threads.length > this.#workers) {
      this.#retirement ??= setTimeout(() => this.#retireSpares(), SPARE_WORKER_IDLE_MS).unref();
    }
  }

  /** Finding out that a step is long takes a worker for a while. Those of a script that has stalled one, and then the oldest, go last. */
  #putLikelyShortFirst(stalled: Thread[]): void {
    const suspects = new Set(stalled.flatMap((thread) => thread.jobs.map(({ step }) => step.file)));
    const rankOf = (job: Job): number => (job.hasYielded ? 2 : suspects.has(job.step.file) ? 1 : 0);
    const timeOf = (job: Job): number => this.#submittedAt.get(job) ?? 0;
    this.#queue = new Set(
      [...this.#queue].sort((left, right) => rankOf(left) - rankOf(right) || timeOf(right) - timeOf(left)),
    );
  }

  #readmitOne(): void {
    const [job] = this.#yielded;
    // One at a time, so that no short step waits for a crowd of workers to start.
    const isStarting = this.#threads.some(({ jobs, isStalled }) => !isStalled && jobs.some((each) => each.hasYielded));
    if (!job || this.#queue.size > 0 || isStarting) return;
    const running = this.#threads.flatMap((thread) => thread.jobs).filter(({ hasYielded }) => hasYielded);
    if (running.length < this.#maxWorkers / 2 && this.#yielded.delete(job)) this.#queue.add(job);
  }

  #retireSpares(): void {
    this.#retirement = undefined;
    const spares = this.#threads.filter((thread) => !thread.isEnding).slice(this.#workers);
    for (const thread of spares) if (thread.load === 0) void thread.end();
  }
}

/** One for the process. It starts no thread until it is needed, and idle it holds nothing open. */
export const sharedScheduler = new Scheduler();
