import type { Context } from "../context.js";
import { endingOf, exitCodeOf } from "../outcome.js";
import { stdout } from "../terminal.js";
import { runTurn, watching } from "../turn.js";

export async function run(context: Context, [sessionId]: [string | undefined]): Promise<number> {
  if (sessionId !== undefined) {
    return runTurn(context, { sessionId, disposition: "resume" }, (runtime, signal) =>
      runtime.resume(sessionId, { signal }),
    );
  }
  const { signal } = context;
  const { result: outcomes } = await watching(context, (runtime) => runtime.resume(undefined, { signal }));
  context.result(outcomes, () => {
    for (const outcome of outcomes) stdout.line(`${outcome.sessionId}  `, ...endingOf(outcome));
    if (outcomes.length === 0) stdout.line("No session was interrupted.");
  });
  return outcomes.some((outcome) => exitCodeOf(outcome) !== 0) ? 1 : 0;
}
