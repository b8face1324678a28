import type { Context } from "../context.js";
import { runTurn, runTurns } from "../turn.js";
import { UsageError } from "../usage.js";

interface Options {
  failed?: true;
  workflow?: string;
  since?: string;
}

export async function run(context: Context<Options>, [sessionId]: [string | undefined]): Promise<number> {
  const { failed, workflow, since } = context.options;
  if (sessionId === undefined && failed) {
    return runTurns(context, "No session has failed.", (runtime, signal) =>
      runtime.retryFailed({ workflow, since }, { signal }),
    );
  }
  if (sessionId === undefined || failed || since !== undefined) {
    throw new UsageError("Name one session, or give --failed for all of them. --since goes with --failed.");
  }
  return runTurn(context, { sessionId, disposition: "retry" }, (runtime, signal) =>
    runtime.retry(sessionId, { signal }),
  );
}
