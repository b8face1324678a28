import type { Context } from "../context.js";
import { runTurn, runTurns } from "../turn.js";

export async function run(context: Context, [sessionId]: [string | undefined]): Promise<number> {
  if (sessionId !== undefined) {
    return runTurn(context, { sessionId, disposition: "resume" }, (runtime, signal) =>
      runtime.resume(sessionId, { signal }),
    );
  }
  return runTurns(context, "No session was interrupted.", (runtime, signal) => runtime.resume(undefined, { signal }));
}
