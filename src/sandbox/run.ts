import { after } from "../base/abort.js";
import { messageOf } from "../base/errors.js";
import { uptimeMs } from "../base/uptime.js";
import { camelCased } from "../spec/script-source.js";
import type { HeapImage } from "./heap.js";
import type { Evaluation, ScriptAnswer } from "./port.js";
import {
  type Ending,
  type NumberedAnswer,
  type Progress,
  type Step,
  type StepResult,
  timeoutMessage,
} from "./protocol.js";
import type { Scheduler } from "./scheduler.js";
import type { Job } from "./thread.js";

/** A script with more calls than this in flight is given their answers in batches. */
const CROWD_OF_CALLS = 64;
/** A batch is gathered for a millisecond for each so many bytes of heap: about twenty times what copying them takes. */
const HEAP_BYTES_PER_MS = 50_000;

/** One evaluation, from the main thread's side: it hands steps to the scheduler and makes the calls between them. */
export class Run {
  readonly output: string[] = [];
  readonly #evaluation: Evaluation;
  readonly #scheduler: Scheduler;
  readonly #answers: NumberedAnswer[] = [];
  #unanswered = 0;
  #stopReason: string | undefined;
  #job: Job | undefined;
  #wake: (() => void) | undefined;

  constructor(evaluation: Evaluation, scheduler: Scheduler) {
    this.#evaluation = evaluation;
    this.#scheduler = scheduler;
  }

  /** Makes the run end with this error, as soon as its script has stopped. */
  stop(reason: string): void {
    this.#stopReason ??= reason;
    if (this.#job) this.#scheduler.cancel(this.#job);
    this.#wake?.();
  }

  /** Waits for `turn`, unless the run is stopped first. */
  async waitFor(turn: Promise<unknown>): Promise<void> {
    if (this.#stopReason !== undefined) return;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      void turn.then(() => resolve());
    });
  }

  /** Runs `code` in a clean heap, or in `image`, which it uses up. The result has a heap if a REPL should keep it. */
  async complete(code: string, image?: HeapImage): Promise<{ ending: Ending; image?: HeapImage }> {
    const { file, limits, mode, clock, clockOffsetMs } = this.#evaluation;
    let input: Step["input"] = { code, setup: setupJson(this.#evaluation) };
    let progress: Progress = {
      elapsedMs: 0,
      calls: 0,
      outputLines: 0,
      outputChars: 0,
      clock: { playback: clock, read: [], offsetMs: clockOffsetMs },
    };

    while (this.#stopReason === undefined) {
      const result: StepResult = await this.#step({
        file,
        isRepl: mode.kind === "repl",
        limits,
        progress,
        image,
        input,
      });
      ({ progress, image } = result);
      for (const call of result.calls) this.#call(call);
      if (this.#stopReason !== undefined) break;
      if (result.ending) return { ending: result.ending, image };
      if (this.#answers.length === 0) {
        if (this.#unanswered === 0) return { ending: { error: neverSettlesMessage(file) }, image };
        progress.elapsedMs += await this.#nextAnswer(limits.timeoutMs - progress.elapsedMs);
      }
      if (image && this.#unanswered > CROWD_OF_CALLS) {
        progress.elapsedMs += await this.#gatherAnswers(image, limits.timeoutMs - progress.elapsedMs);
      }
      input = { answers: this.#answers.splice(0) };
    }
    return { ending: { error: this.#stopReason } };
  }

  /** A step makes its calls only once it has ended, so one that had to give its worker up can simply be run again. */
  async #step(step: Step, hasYielded = false): Promise<StepResult> {
    const lines = this.output.length;
    const result = await new Promise<StepResult>((settle) => {
      this.#job = { step, settle, hasYielded, onLine: (line) => this.output.push(line) };
      this.#scheduler.submit(this.#job);
    });
    this.#job = undefined;
    if (!result.hasYielded || this.#stopReason !== undefined) return result;
    this.output.length = lines;
    return this.#step({ ...step, image: result.image }, true);
  }

  #call({ id, tool, json, clock }: StepResult["calls"][number]): void {
    if (this.#stopReason !== undefined) return;
    const fail = (error: unknown): void => this.stop(`the call of ${tool} could not be made: ${messageOf(error)}`);
    this.#unanswered++;
    try {
      this.#evaluation.call({ tool, args: JSON.parse(json), clock }).then((answer) => {
        this.#unanswered--;
        this.#answers.push({ id, ...withinLimit(answer, tool, this.#evaluation.limits.maxResultChars) });
        this.#wake?.();
      }, fail);
    } catch (error) {
      fail(error);
    }
  }

  /** Resolves with the time that it waited. */
  async #nextAnswer(remainingMs: number): Promise<number> {
    const { file, limits, waitClock = uptimeMs } = this.#evaluation;
    const startedAt = waitClock();
    const cancel = after(remainingMs, () => this.stop(timeoutMessage(file, limits)), waitClock);
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
    });
    cancel();
    return waitClock() - startedAt;
  }

  /**
   * Each step copies the heap, which grows with the calls in flight, so a step for every answer would make a fan-out
   * quadratic. Resolves with the time that it waited, which is never more than a tenth of what remains.
   */
  async #gatherAnswers(image: HeapImage, remainingMs: number): Promise<number> {
    const { waitClock = uptimeMs } = this.#evaluation;
    const startedAt = waitClock();
    await new Promise<void>((resolve) => {
      const timer = setTimeout(
        resolve,
        Math.max(0, Math.min(image.bytes.byteLength / HEAP_BYTES_PER_MS, remainingMs / 10)),
      );
      this.#wake = () => {
        if (this.#stopReason === undefined && this.#unanswered > CROWD_OF_CALLS) return;
        clearTimeout(timer);
        resolve();
      };
      this.#wake();
    });
    return waitClock() - startedAt;
  }
}

function neverSettlesMessage(file: string): string {
  return `${file} waits on a promise that can never settle, so it cannot finish within settings.timeoutMs`;
}

function withinLimit({ ok, text }: ScriptAnswer, tool: string, maxResultChars: number): ScriptAnswer {
  if (text.length <= maxResultChars) return { ok, text };
  const limit = `settings.maxResultChars (${maxResultChars})`;
  return {
    ok: false,
    text: `the ${ok ? "result" : "error"} of ${tool} has ${text.length} characters, more than ${limit}`,
  };
}

function setupJson({ mode, seed, args, tools }: Evaluation): string {
  // A camelCased key never hides another tool's real name; of two tools with one key, the first has it.
  const taken = new Set(tools);
  const keyed = tools.map((name) => {
    const key = camelCased(name);
    if (key !== name && taken.has(key)) return { name, key: name };
    taken.add(key);
    return { name, key };
  });
  return JSON.stringify({ kind: mode.kind, seed, args, tools: keyed });
}
