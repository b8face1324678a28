// Node 20 lets go of a worker before V8's background compiler has stopped. If the compiler then schedules a step of
// garbage collection, the whole process aborts. So V8 schedules no such steps while a worker ends: it takes them inline.
import type { Worker } from "node:worker_threads";

const canAbort = process.versions.node.startsWith("20.");
let workersEnding = 0;
let restoreMarking: (() => void) | undefined;

/** V8 has no way to read a flag, but this tag is a hash of them all, so it shows whether the host had it on. */
function pauseMarking(): void {
  const { cachedDataVersionTag, setFlagsFromString } = process.getBuiltinModule("node:v8");
  const before = cachedDataVersionTag();
  setFlagsFromString("--no-incremental-marking-task");
  const wasOn = cachedDataVersionTag() !== before;
  restoreMarking = wasOn ? (): void => setFlagsFromString("--incremental-marking-task") : undefined;
}

/** Call it on starting a worker, since the process's exit ends those that are left. */
export function guardExit(): void {
  if (canAbort) process.off("exit", pauseMarking).on("exit", pauseMarking);
}

export async function endWorker(worker: Worker): Promise<void> {
  if (canAbort && workersEnding++ === 0) pauseMarking();
  await worker.terminate();
  if (canAbort && --workersEnding === 0) restoreMarking?.();
}
