import type { Runtime } from "../../sdk/runtime.js";
import { SLUG } from "../../spec/schema.js";
import { nearest } from "../../spec/suggest.js";
import type { Context } from "../context.js";
import { type FileOptions, readInputFiles } from "../input-files.js";
import { runTurn } from "../turn.js";

interface Options extends FileOptions {
  trigger?: string;
  variables?: Record<string, unknown>;
  session?: string;
  sessionPath?: string;
  idempotencyKey?: string;
}

export function run(context: Context<Options>, [first, rest]: [string | undefined, string[]]): Promise<number> {
  const { trigger, variables, session, sessionPath, idempotencyKey } = context.options;
  return runTurn(context, { sessionId: session, disposition: "turn" }, async (runtime, signal) => {
    const isPrompt = first !== undefined && !namesWorkflow(runtime, first, rest);
    const workflow = await runtime.workflow(isPrompt ? undefined : first);
    const message = (isPrompt ? [first, ...rest] : rest).join(" ");
    const firing = { message, variables, ...readInputFiles(context.options), sessionPath, idempotencyKey };
    return workflow.send(
      session,
      { ...firing, trigger: trigger === undefined ? undefined : { id: trigger } },
      { signal },
    );
  });
}

/** The workflow may be left out, so a word that was meant as one, but is wrong, must not be sent as the prompt. */
function namesWorkflow(runtime: Runtime, first: string, rest: string[]): boolean {
  const workflows = runtime.workflows();
  if (workflows.includes(first)) return true;
  if (/\s/.test(first)) return false;
  if (nearest(first, workflows) !== undefined) return true;
  const hasDefault = workflows.length === 1 || runtime.options.workflow !== undefined;
  return SLUG.test(first) && (!hasDefault || rest.length === 1);
}
