// Node 20 lets go of a worker before V8's background compiler has stopped. If the compiler then schedules a step of
// garbage collection, the whole process aborts. So V8 schedules no such steps while a worker ends: it takes them inline.
import type { Worker } from "node:worker_threads";

const canAbort = Number.parseInt(process.versions.node, 10) < 22;
let workersEnding = 0;

function scheduleMarking(isOn: boolean): void {
  process.getBuiltinModule("node:v8").setFlagsFromString(`--${isOn ? "" : "no-"}incremental-marking-task`);
}

function beforeExit(): void {
  scheduleMarking(false);
}

/** Call it on starting a worker, since the process's exit ends those that are left. */
export function guardExit(): void {
  if (canAbort) process.off("exit", beforeExit).on("exit", beforeExit);
}

export async function endWorker(worker: Worker): Promise<void> {
  if (canAbort && workersEnding++ === 0) scheduleMarking(false);
  await worker.terminate();
  if (canAbort && --workersEnding === 0) scheduleMarking(true);
}
