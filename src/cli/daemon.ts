// What the commands that run until they are stopped have in common.
import type { Runtime } from "../sdk/runtime.js";
import { parseDuration } from "../spec/duration.js";
import type { Context } from "./context.js";
import { stderr } from "./terminal.js";
import { UsageError } from "./usage.js";

export interface DaemonOptions {
  concurrency?: number;
  maxModelCalls?: number;
  grace: string;
}

interface Daemon {
  runtime: Runtime;
  graceMs: number;
  report(message: string): void;
  /** Resolves once a signal has come, whenever that was, and says that the process is draining. */
  stopped(): Promise<void>;
}

export async function startDaemon(context: Context<DaemonOptions>): Promise<Daemon> {
  const { grace, maxModelCalls } = context.options;
  const graceMs = parseDuration(grace);
  if (graceMs === undefined) throw new UsageError(`'${grace}' is not a duration. Write --grace like 30s or 5m.`);
  const signalled = stopSignal();
  const runtime = await context.runtime({ maxModelCalls });
  // With no workflow at all, asking for the only one says what is missing.
  if (runtime.workflows().length === 0) await runtime.workflow();
  return {
    runtime,
    graceMs,
    report: (message) => stderr.line(["yellow", "warning: "], message),
    async stopped() {
      await signalled;
      stderr.line(["dim", `Waiting up to ${grace} for running turns. A second signal stops at once.`]);
    },
  };
}

/** Resolves on the first SIGINT or SIGTERM, and leaves the second to end the process. */
function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => {
      process.off("SIGINT", stop).off("SIGTERM", stop);
      resolve();
    };
    process.on("SIGINT", stop).on("SIGTERM", stop);
  });
}
