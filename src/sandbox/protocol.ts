// An evaluation runs as a series of steps, each from one wait to the next. A step carries the script's whole heap in
// and out, so workers keep nothing between steps: any worker can run the next one, and a terminated worker takes no
// waiting script or REPL with it.
import type { ClockState } from "./clock.js";
import type { HeapImage } from "./heap.js";
import type { EvaluationResult, SandboxLimits, ScriptAnswer } from "./port.js";

/** What an evaluation has used up so far. */
export interface Progress {
  elapsedMs: number;
  calls: number;
  outputLines: number;
  outputChars: number;
  clock: ClockState;
}

export interface NumberedAnswer extends ScriptAnswer {
  /** The call's position in its evaluation, from 0. */
  id: number;
}

export interface Step {
  file: string;
  isRepl: boolean;
  limits: SandboxLimits;
  progress: Progress;
  /** Absent for a clean start. */
  image: HeapImage | undefined;
  /** `setup` is the JSON that the prelude's `begin` takes. */
  input: { code: string; setup: string } | { answers: NumberedAnswer[] };
}

export type Ending = Pick<EvaluationResult, "error" | "value" | "verdict">;

export interface StepResult {
  progress: Progress;
  calls: { id: number; tool: string; json: string; clock: ClockState["read"] }[];
  /** Absent while the script waits. */
  ending?: Ending;
  /** The heap of a waiting script, or of a REPL that no limit cut short. */
  image?: HeapImage;
  /** The step gave its worker up, and nothing of it counts. `image` is the one that it came with. */
  hasYielded?: true;
}

/** With no step, the worker only loads its engine. */
export type ToWorker = { ticket: number; step: Step } | undefined;

export type FromWorker = { ticket: number; line: string } | { ticket: number; result: StepResult };

/**
 * The threads share one slot for each step in flight. It holds the ticket while the step is queued, so that either
 * side can claim it with one atomic exchange, and then one of these.
 */
export const Slot = { free: 0, running: -1, stopping: -2, yielding: -3 } as const;

export const SLOT_COUNT = 64;

/** The memory that a worker shares with the main thread. */
export interface Shared {
  slots: Int32Array;
  /** One number: how many long steps there are for each core, in hundredths. */
  crowding: Int32Array;
}

export function timeoutMessage(file: string, limits: SandboxLimits): string {
  return `${file} ran for longer than settings.timeoutMs (${limits.timeoutMs} ms)`;
}
