import type { Context } from "../context.js";
import { readInputFiles } from "../input-files.js";
import { runTurn } from "../turn.js";

interface Options {
  trigger: string;
  message?: string;
  variables?: Record<string, unknown>;
  file?: Record<string, string>;
  idempotencyKey?: string;
}

export function run(context: Context<Options>, [sessionId]: [string]): Promise<number> {
  const { trigger: id, message, variables, file, idempotencyKey } = context.options;
  return runTurn(context, { sessionId, disposition: "deliver" }, (runtime, signal) =>
    runtime.deliver(
      sessionId,
      { trigger: { id }, message, variables, files: readInputFiles(file) },
      { signal, idempotencyKey },
    ),
  );
}
