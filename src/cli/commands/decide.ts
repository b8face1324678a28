import type { Context } from "../context.js";
import { runTurn } from "../turn.js";

interface Options {
  to: string;
  comment?: string;
  by?: string;
  group?: string[];
  args?: Record<string, unknown>;
  seq?: number;
  idempotencyKey?: string;
}

export function run(context: Context<Options>, [sessionId]: [string]): Promise<number> {
  const { to, comment, by, group: groups, args, seq, idempotencyKey } = context.options;
  return runTurn(context, { sessionId, disposition: "decide" }, (runtime, signal) =>
    runtime.decide(sessionId, { to, comment, by, groups, args, seq }, { signal, idempotencyKey }),
  );
}
