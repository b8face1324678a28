import type { Context } from "../context.js";
import { stdout } from "../terminal.js";

export async function run(context: Context<{ by?: string }>, [sessionId]: [string]): Promise<undefined> {
  const outcome = await (await context.idleRuntime()).cancel(sessionId, { by: context.options.by });
  context.result(outcome, () => stdout.line(`Cancelled ${sessionId} in ${outcome.state}.`));
}
