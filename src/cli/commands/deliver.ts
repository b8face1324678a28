import type { Context } from "../context.js";
import { type FileOptions, readInputFiles } from "../input-files.js";
import { runTurn } from "../turn.js";

interface Options extends FileOptions {
  trigger: string;
  message?: string;
  variables?: Record<string, unknown>;
  idempotencyKey?: string;
}

export function run(context: Context<Options>, [sessionId]: [string]): Promise<number> {
  const { trigger: id, message, variables, idempotencyKey } = context.options;
  return runTurn(context, { sessionId, disposition: "deliver" }, (runtime, signal) =>
    runtime.deliver(
      sessionId,
      { trigger: { id }, message, variables, ...readInputFiles(context.options) },
      { signal, idempotencyKey },
    ),
  );
}
