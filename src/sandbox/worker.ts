// A sandbox worker thread: it runs the steps that it is sent, one at a time.
import { on } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../base/errors.js";
import { lostDigits } from "../base/json.js";
import { JsonGauge } from "../base/json-gauge.js";
import { limits } from "../base/limits.js";
import { head, shorten } from "../base/text.js";
import { uptimeMs } from "../base/uptime.js";
import { readClock } from "./clock.js";
import { Engine, type Host } from "./engine.js";
import { PRELUDE_FILE } from "./prelude.js";
import {
  type Ending,
  type FromWorker,
  type Shared,
  SLOT_COUNT,
  Slot,
  type Step,
  type StepResult,
  type ToWorker,
  timeoutMessage,
} from "./protocol.js";

const MAX_OUTPUT_LINES = 1000;
const MAX_OUTPUT_CHARS = 100_000;
const MAX_ERROR_CHARS = 10_000;
/** After this long a step shares the cores with the other long ones, a slice at a time. */
const UNPACED_MS = 200;
const SLICE_MS = 5;

async function serve(port: MessagePort, { slots, crowding }: Shared): Promise<void> {
  const wasm = readFileSync(createRequire(import.meta.url).resolve("quickjs-wasi/quickjs.wasm"));
  let engine: Engine | undefined;

  for await (const [message] of on(port, "message") as AsyncIterable<[ToWorker]>) {
    engine ??= await Engine.create(wasm);
    if (!message) continue;
    const { ticket, step } = message;
    const slot = ticket % SLOT_COUNT;
    const wasWithdrawn = Atomics.compareExchange(slots, slot, ticket, Slot.running) !== ticket;
    if (wasWithdrawn) continue;

    const ran = runStep(engine, step, {
      isCancelled: () => Atomics.load(slots, slot) !== Slot.running,
      rest: () => Atomics.wait(slots, slot, Slot.running, SLICE_MS * (Atomics.load(crowding, 0) / 100 - 1)),
      sendLine: (line) => port.postMessage({ ticket, line } satisfies FromWorker),
    });
    const hasYielded = Atomics.exchange(slots, slot, Slot.free) === Slot.yielding && !ran.image && ran.ending?.error;
    const result: StepResult = hasYielded ? { ...ran, image: step.image, hasYielded: true } : ran;
    port.postMessage({ ticket, result } satisfies FromWorker, result.image ? [result.image.bytes] : []);
    if (!engine.isUsable) engine = await Engine.create(wasm);
  }
}

interface StepChannel {
  isCancelled(): boolean;
  /** Sleeps for so long that all the long steps together use no more than the cores that there are. */
  rest(): void;
  /** Lines leave at once, so that they outlast a worker that has to be terminated. */
  sendLine(line: string): void;
}

/** Runs a script from its start, or from its last wait, until it ends or has nothing left to do but wait. */
function runStep(engine: Engine, step: Step, channel: StepChannel): StepResult {
  const { input, progress } = step;
  const startedAt = uptimeMs();
  const host = new StepHost(step, channel, startedAt + step.limits.timeoutMs - progress.elapsedMs);
  try {
    engine.load(step.image, host, step.limits.memoryLimitBytes);
    if ("code" in input) engine.start(step.file, input.code, input.setup);
    else {
      for (const answer of input.answers) {
        if (host.ending || host.shouldStop()) break;
        engine.deliver(answer);
      }
    }
    host.shouldStop();
  } catch (error) {
    host.stopReason ??= describeUncatchable(error, step);
  }
  progress.elapsedMs += uptimeMs() - startedAt;

  const { calls, ending, stopReason } = host;
  if (stopReason !== undefined) return { progress, calls, ending: { error: stopReason } };
  return { progress, calls, ending, image: ending && !step.isRepl ? undefined : engine.save() };
}

class StepHost implements Host {
  readonly calls: StepResult["calls"] = [];
  ending: Ending | undefined;
  /** Set once a limit has tripped. Nothing that the script does afterwards counts. */
  stopReason: string | undefined;
  readonly #step: Step;
  readonly #channel: StepChannel;
  readonly #deadline: number;
  #argumentChars = 0;
  #restAt = uptimeMs() + UNPACED_MS;

  constructor(step: Step, channel: StepChannel, deadline: number) {
    this.#step = step;
    this.#channel = channel;
    this.#deadline = deadline;
  }

  now(): number {
    return readClock(this.#step.progress.clock, Date.now());
  }

  shouldStop(): boolean {
    if (this.stopReason === undefined && uptimeMs() > this.#restAt) {
      this.#channel.rest();
      this.#restAt = uptimeMs() + SLICE_MS;
    }
    if (this.#channel.isCancelled()) this.stopReason ??= `${this.#step.file} was cancelled`;
    if (uptimeMs() > this.#deadline) this.stopReason ??= timeoutMessage(this.#step.file, this.#step.limits);
    return this.stopReason !== undefined;
  }

  call(tool: string, json: string): number | string {
    const { file, progress, limits: settings } = this.#step;
    const excess = new JsonGauge(limits.jsonDepth).read(json);
    if (excess) return `the argument of ${tool} ${excess}`;
    const problem = lostDigits(json);
    if (problem) return `in the argument of ${tool}, ${problem}`;
    this.#argumentChars += json.length;
    if (this.#argumentChars > settings.memoryLimitBytes) this.stopReason ??= memoryMessage(this.#step);
    if (progress.calls >= settings.maxPtcCalls) {
      this.stopReason ??= `${file} made more tool calls than settings.maxPtcCalls (${settings.maxPtcCalls})`;
    }
    if (!this.shouldStop()) {
      this.calls.push({ id: progress.calls, tool, json, clock: progress.clock.read });
      progress.clock.read = [];
    }
    return progress.calls++;
  }

  log(line: string): boolean {
    if (this.stopReason !== undefined) return false;
    const { progress } = this.#step;
    const room = progress.outputLines < MAX_OUTPUT_LINES ? MAX_OUTPUT_CHARS - progress.outputChars : -1;
    progress.outputLines++;
    progress.outputChars += line.length;
    if (line.length <= room) {
      this.#channel.sendLine(line);
      return true;
    }
    if (room > 0) this.#channel.sendLine(head(line, room));
    this.#channel.sendLine(
      `[console output cut: the limit is ${MAX_OUTPUT_LINES} lines or ${MAX_OUTPUT_CHARS} characters]`,
    );
    return false;
  }

  finish(text: string | undefined, verdict: string | undefined): void {
    const { file, isRepl, limits: settings } = this.#step;
    if (text === undefined) this.ending = {};
    else if (text.length > settings.maxResultChars) {
      const limit = `settings.maxResultChars (${settings.maxResultChars})`;
      this.ending = { error: `the result of ${file} has ${text.length} characters, more than ${limit}` };
    } else if (isRepl) this.ending = { value: text };
    else if (verdict === "veto" || verdict === "correct") this.ending = { verdict: { verdict, reason: text } };
    else this.ending = verdict === "ok" ? { verdict: { verdict, ...(text !== "" && { summary: text }) } } : {};
  }

  fail(message: string, stack: string): void {
    this.ending = { error: locate(message, stack, this.#step.file) };
  }
}

function memoryMessage({ file, limits: settings }: Step): string {
  return `${file} needed more memory than settings.memoryLimitBytes (${settings.memoryLimitBytes})`;
}

function describeUncatchable(error: unknown, step: Step): string {
  const message = messageOf(error);
  // With no room even for an error object, the engine throws null.
  if (/out of memory|string too long|malloc failed|^<null>$/.test(message)) return memoryMessage(step);
  return locate(message, (error instanceof Error && error.stack) || "", step.file);
}

/** Adds the innermost place in a script. In a REPL that may lie in an earlier evaluation's file. */
function locate(message: string, stack: string, file: string): string {
  const frames = head(stack, MAX_ERROR_CHARS).matchAll(/^ {4}at [^(\n]*\((.+:\d+):\d+\)$/gm);
  const place = Array.from(frames, (frame) => frame[1]).find(
    (candidate) => !candidate?.startsWith(PRELUDE_FILE) && !/^(<input>|file:|node:|wasm:)/.test(candidate ?? ""),
  );
  return `${shorten(message, MAX_ERROR_CHARS)} (${place ?? file})`;
}

void serve(parentPort as MessagePort, workerData);
