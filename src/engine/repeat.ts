import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../base/errors.js";

/** Runs `task` with a pause between runs until `signal` aborts. A fault that persists is reported once. */
export async function repeat(
  task: () => Promise<void>,
  { pauseMs, signal, report }: { pauseMs: number; signal: AbortSignal; report(message: string): void },
): Promise<void> {
  let lastFault: string | undefined;
  while (!signal.aborted) {
    const fault = await task().then(() => undefined, messageOf);
    if (fault !== undefined && fault !== lastFault && !signal.aborted) report(fault);
    lastFault = fault;
    await sleep(pauseMs, undefined, { signal }).catch(() => {});
  }
}
