import { outcomeOfError } from "../runtime/errors.js";
import type { Runtime } from "../sdk/runtime.js";
import { SessionConflictError, UnknownSessionError } from "../session/errors.js";

/**
 * What does a server's work when no request is waiting for it. Between `start` and `drain` an engine, unasked:
 * runs stored firings and resumes abandoned sessions (`runtime.resume`), wakes parks that are due (`runtime.wake`),
 * and fires each tick of the schedules once. Any number of engines may share a store.
 */
export interface Engine {
  start(): Promise<void>;
  /**
   * Says that a session has stored work: a firing that `workflow.enqueue` took, or the rest of a fork's turn.
   * Resolves once the work is handed over, not done. A lost call only delays it.
   */
  run(sessionId: string): Promise<void>;
  /** Whether every slot is taken and work is waiting for one, if the engine knows. */
  isFull?(): boolean;
  /** Replaces the schedules. Called before `start`, and again after each edit of the workspace. */
  schedule(schedules: readonly Schedule[]): Promise<void>;
  /**
   * Takes no more work from this moment, and resolves when what it had begun has ended. The runtime is closed
   * meanwhile, so a turn that outlasts the grace rejects with `TurnSuspendedError`, for another engine to resume.
   */
  drain(): Promise<void>;
}

export interface Schedule {
  workflow: string;
  trigger: string;
  cron: string;
  /** An IANA name. `UTC` unless the trigger declares one. */
  timezone: string;
}

export interface EngineOptions {
  runtime: Runtime;
  /** The most sessions that this process works on in the background at once. */
  concurrency: number;
  /** Tells the operator of a fault that no request will. */
  report(message: string): void;
}

export type EngineFactory = (options: EngineOptions) => Engine | Promise<Engine>;

/** Someone else may have moved or deleted the session first, and a turn that failed has said so in its own log. */
export function isExpected(error: unknown): boolean {
  return (
    error instanceof SessionConflictError ||
    error instanceof UnknownSessionError ||
    outcomeOfError(error)?.kind === "failed"
  );
}
