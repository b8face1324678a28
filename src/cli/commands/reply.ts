import type { Context } from "../context.js";
import { runTurn } from "../turn.js";

export function run(
  context: Context<{ idempotencyKey?: string }>,
  [sessionId, words]: [string, string[]],
): Promise<number> {
  const { idempotencyKey } = context.options;
  return runTurn(context, { sessionId, disposition: "reply" }, (runtime, signal) =>
    runtime.reply(sessionId, words.join(" "), { signal, idempotencyKey }),
  );
}
