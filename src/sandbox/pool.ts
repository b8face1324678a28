import { onAbort } from "../base/abort.js";
import { BoundedCache } from "../base/bounded-cache.js";
import type { HeapImage } from "./heap.js";
import type { Evaluation, EvaluationResult, Sandbox } from "./port.js";
import { prepareSource } from "./prepare-source.js";
import { Run } from "./run.js";
import type { Scheduler } from "./scheduler.js";

export interface SandboxOptions {
  /** The most idle REPLs kept; the least recently used go first. Default 1,000. */
  maxIdleRepls?: number;
  /** The most memory that idle REPLs take together. Default 256 MiB. */
  maxIdleReplBytes?: number;
}

type Outcome = Omit<EvaluationResult, "output">;

const CLOSED = "the sandbox is closed";

/** QuickJS in a pool of worker threads, which start when they are first needed. */
export function createSandbox(scheduler: Scheduler, options: SandboxOptions = {}): Sandbox {
  const repls = new BoundedCache<HeapImage>({
    entries: options.maxIdleRepls ?? 1000,
    size: options.maxIdleReplBytes ?? 256 * 2 ** 20,
  });
  /** For each REPL in use: the end of its last evaluation in line, and how often it has been dropped meanwhile. */
  const lines = new Map<string, { last: Promise<unknown>; drops: number }>();
  const runs = new Set<Run>();
  let isClosed = false;

  async function complete(run: Run, evaluation: Evaluation, image?: HeapImage): ReturnType<Run["complete"]> {
    const prepared = prepareSource(evaluation.source, evaluation.mode.kind === "repl");
    if ("code" in prepared) return run.complete(prepared.code, image);
    return { ending: { error: `${prepared.problem} (${evaluation.file}:${prepared.line})` } };
  }

  function completeInRepl(run: Run, evaluation: Evaluation, key: string): Promise<Outcome> {
    const line = lines.get(key) ?? { last: Promise.resolve(), drops: 0 };
    const outcome = run.waitFor(line.last).then(async () => {
      const { drops } = line;
      const before = repls.get(key);
      // The run gets a copy, so that one which a limit cuts short leaves the REPL as it was.
      const { ending, image } = await complete(run, evaluation, structuredClone(before));
      if (image && line.drops === drops && !isClosed) repls.set(key, image, image.bytes.byteLength);
      return { ...ending, fresh: before === undefined };
    });
    const last = Promise.allSettled([line.last, outcome]).then(() => {
      if (line.last === last) lines.delete(key);
    });
    line.last = last;
    lines.set(key, line);
    return outcome;
  }

  return {
    async evaluate(evaluation) {
      const { mode, signal } = evaluation;
      signal.throwIfAborted();
      if (isClosed) return { error: CLOSED, output: [], fresh: true };

      const run = new Run(evaluation, scheduler);
      const stopListening = onAbort(signal, () => run.stop("cancelled"));
      runs.add(run);
      try {
        const outcome: Outcome =
          mode.kind === "repl"
            ? await completeInRepl(run, evaluation, mode.key)
            : { ...(await complete(run, evaluation)).ending, fresh: true };
        signal.throwIfAborted();
        return { ...outcome, output: run.output };
      } finally {
        runs.delete(run);
        stopListening();
      }
    },

    dropRepl(key) {
      repls.delete(key);
      const line = lines.get(key);
      if (line) line.drops++;
    },

    async close() {
      isClosed = true;
      repls.clear();
      for (const run of runs) run.stop(CLOSED);
      await scheduler.close();
    },
  };
}
