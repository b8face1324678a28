import { createRequire } from "node:module";
import type { Worker } from "node:worker_threads";
import { messageOf } from "../base/errors.js";
import { uptimeMs } from "../base/uptime.js";
import { endWorker, guardExit } from "./end-worker.js";
import {
  type FromWorker,
  type Shared,
  SLOT_COUNT,
  Slot,
  type Step,
  type StepResult,
  type ToWorker,
  timeoutMessage,
} from "./protocol.js";

export interface Job {
  step: Step;
  onLine(line: string): void;
  settle(result: StepResult): void;
  /** It has given a worker up once, and is not asked to again. */
  hasYielded?: boolean;
}

interface Flight {
  job: Job;
  ticket: number;
  /** Its heap was moved to the worker, not copied, so no other worker can run it. */
  isPinned: boolean;
  /** Set when it is first seen running. */
  terminateAt?: number;
}

/** How long a script that should have stopped may go on before its worker is terminated. */
const GRACE_MS = 250;
const MAX_TICKET = 2 ** 30;

export function failJob(job: Job, error: string): void {
  job.settle({ progress: job.step.progress, calls: [], ending: { error } });
}

/** A worker, and the steps that were sent to it. It holds the process open only while it has some. */
export class Thread {
  /** One step has kept it busy for a while, so it takes no others. */
  isStalled = false;
  /** When the step that has stalled it was first seen running. */
  busySince = 0;
  isEnding = false;
  readonly #slots = new Int32Array(new SharedArrayBuffer(SLOT_COUNT * Int32Array.BYTES_PER_ELEMENT));
  readonly #crowding = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  readonly #flights = new Map<number, Flight>();
  readonly #worker: Worker;
  #nextTicket = 1;
  #askedToYieldAt = Number.POSITIVE_INFINITY;
  #endReason: ((step: Step) => string) | undefined;

  /** `onChange` is called when a step has finished, and when the worker has ended. */
  constructor(onChange: () => void) {
    // Loaded here, so that a workspace with no scripts never pays for it.
    const { Worker } = process.getBuiltinModule("node:worker_threads");
    this.#worker = new Worker(createRequire(import.meta.url).resolve("#dist/sandbox-worker.js"), {
      workerData: { slots: this.#slots, crowding: this.#crowding } satisfies Shared,
      execArgv: [],
      env: {},
      stdout: true,
      stderr: true,
      // Room for the engine to reach its own stack limit first, which a script can catch.
      resourceLimits: { stackSizeMb: 32 },
    });
    this.#worker.on("message", (message: FromWorker) => {
      const slot = message.ticket % SLOT_COUNT;
      const job = this.#flights.get(slot)?.job;
      if ("line" in message) return job?.onLine(message.line);
      this.#land(slot);
      this.isStalled = false;
      this.#askedToYieldAt = Number.POSITIVE_INFINITY;
      job?.settle(message.result);
      onChange();
    });
    this.#worker.on("error", (error) => {
      this.#endReason ??= ({ file }) => `the sandbox's worker failed while ${file} was due to run: ${messageOf(error)}`;
    });
    this.#worker.on("exit", () => {
      this.isEnding = true;
      for (const { job } of this.#flights.values()) {
        failJob(job, this.#endReason?.(job.step) ?? `the sandbox stopped before ${job.step.file} had finished`);
      }
      this.#flights.clear();
      onChange();
    });
    this.#worker.unref();
    guardExit();
  }

  get load(): number {
    return this.#flights.size;
  }

  get hasRoom(): boolean {
    return !this.isStalled && !this.isEnding && !this.#flights.has(this.#nextTicket % SLOT_COUNT);
  }

  get jobs(): Job[] {
    return Array.from(this.#flights.values(), ({ job }) => job);
  }

  /** Its step will not give it up: it has done so once before, or is inside a built-in that hears nothing. */
  get isKept(): boolean {
    return this.isStalled && (uptimeMs() - this.#askedToYieldAt > GRACE_MS || this.jobs.some((job) => job.hasYielded));
  }

  set crowding(longStepsPerCore: number) {
    Atomics.store(this.#crowding, 0, Math.round(100 * longStepsPerCore));
  }

  /** Asks the running step to stop and be run again later. Says whether there was one to ask. */
  askToYield(): boolean {
    const wasAsked = [...this.#flights].some(
      ([slot, { job }]) =>
        !job.hasYielded && Atomics.compareExchange(this.#slots, slot, Slot.running, Slot.yielding) === Slot.running,
    );
    if (wasAsked) this.#askedToYieldAt = uptimeMs();
    return wasAsked;
  }

  /** Otherwise the first step does it. */
  loadEngine(): void {
    this.#worker.postMessage(undefined satisfies ToWorker);
  }

  send(job: Job): void {
    const ticket = this.#nextTicket;
    this.#nextTicket = (ticket % MAX_TICKET) + 1;
    const isPinned = this.load === 0;
    if (isPinned) this.#worker.ref();
    this.#flights.set(ticket % SLOT_COUNT, { job, ticket, isPinned });
    Atomics.store(this.#slots, ticket % SLOT_COUNT, ticket);
    const { step } = job;
    this.#worker.postMessage({ ticket, step } satisfies ToWorker, isPinned && step.image ? [step.image.bytes] : []);
  }

  /** Stops a job if it is here. It is settled once it no longer runs. */
  cancel(job: Job): void {
    for (const [slot, flight] of this.#flights) {
      if (flight.job !== job) continue;
      if (this.#withdraw(slot, flight)) failJob(job, "cancelled");
      else
        for (const state of [Slot.running, Slot.yielding])
          Atomics.compareExchange(this.#slots, slot, state, Slot.stopping);
    }
  }

  /**
   * Called at intervals. A step found running twice has stalled the worker, and the steps behind it are taken back
   * and returned. A step that ignores its deadline or its cancellation is ended along with the worker.
   */
  inspect(now: number): Job[] {
    for (const [slot, flight] of this.#flights) {
      const state = Atomics.load(this.#slots, slot);
      if (state >= Slot.free) continue;
      const { limits, progress } = flight.job.step;
      if (flight.terminateAt === undefined) {
        this.busySince = now;
        flight.terminateAt = now + limits.timeoutMs - progress.elapsedMs + GRACE_MS;
        return [];
      }
      if (state === Slot.stopping) flight.terminateAt = Math.min(flight.terminateAt, now + GRACE_MS);
      this.isStalled = true;
      const behind = [...this.#flights].filter(([place, other]) => !other.isPinned && this.#withdraw(place, other));
      if (now > flight.terminateAt && this.load === 1) {
        this.#endReason = (step) => timeoutMessage(step.file, step.limits);
        void this.end();
      }
      return behind.map(([, other]) => other.job);
    }
    return [];
  }

  async end(): Promise<void> {
    this.isEnding = true;
    await endWorker(this.#worker);
  }

  #withdraw(slot: number, { ticket }: Flight): boolean {
    const wasQueued = Atomics.compareExchange(this.#slots, slot, ticket, Slot.free) === ticket;
    if (wasQueued) this.#land(slot);
    return wasQueued;
  }

  #land(slot: number): void {
    this.#flights.delete(slot);
    if (this.load === 0 && !this.isEnding) this.#worker.unref();
  }
}
