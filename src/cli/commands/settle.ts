import type { Context } from "../context.js";
import { stdout } from "../terminal.js";
import { UsageError } from "../usage.js";

interface Options {
  /** A string where a result was given. */
  done?: true | string;
  notDone?: true;
  by?: string;
}

export async function run(context: Context<Options>, [sessionId, call]: [string, string]): Promise<undefined> {
  const { done, notDone, by = process.env.USER || process.env.USERNAME || undefined } = context.options;
  if ((done === undefined) === (notDone === undefined)) {
    throw new UsageError("Say what became of the call, with either --done [result] or --not-done.");
  }
  const result = typeof done === "string" ? done : undefined;
  const session = await (await context.idleRuntime()).settle(sessionId, { call, done: !notDone, result, by });
  context.result(session, () => {
    stdout.line(`Recorded that the call ${call} of ${sessionId} ${notDone ? "did not take" : "took"} effect.`);
  });
}
