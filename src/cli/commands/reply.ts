import type { Context } from "../context.js";
import { type FileOptions, readInputFiles } from "../input-files.js";
import { runTurn } from "../turn.js";

export function run(
  context: Context<FileOptions & { idempotencyKey?: string }>,
  [sessionId, words]: [string, string[]],
): Promise<number> {
  const { idempotencyKey } = context.options;
  return runTurn(context, { sessionId, disposition: "reply" }, (runtime, signal) =>
    runtime.reply(
      sessionId,
      { message: words.join(" "), ...readInputFiles(context.options) },
      { signal, idempotencyKey },
    ),
  );
}
