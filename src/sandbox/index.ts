// Types for the authors of scripts. The sandbox strips the import and supplies the same functions itself; the ones
// here let a script be imported by an ordinary unit test.
import type { HistoryMessage } from "../session/history.js";
import type { OnlyWorkflow, ToolsOf, VariablesOf } from "../spec/declared.js";
import type { HookVerdict } from "./port.js";

export type { HistoryMessage, SessionHistory, TrailStep } from "../session/history.js";
export type { ScriptTool, ScriptTools, ToolsOf, VariablesOf } from "../spec/declared.js";
export type { HookVerdict } from "./port.js";

export interface CodeStateInput<Variables = VariablesOf<OnlyWorkflow>, Tools = ToolsOf<OnlyWorkflow>> {
  /** The state's slug. */
  state: string;
  /** The id of the turn's trigger. */
  trigger: string;
  /** A copy of the session's variables. Write with `tools.archmax_set_variables`. */
  variables: Variables;
  tools: Tools;
}

export interface HookInput<Variables = VariablesOf<OnlyWorkflow>, Tools = ToolsOf<OnlyWorkflow>>
  extends CodeStateInput<Variables, Tools> {
  phase: "before" | "after";
  /** The session's transcript, oldest first. */
  messages: HistoryMessage[];
  /** On an advance: the state being left, the state being entered, and the reason given. */
  from?: string;
  to?: string;
  reason?: string;
}

/** Types a code state's default export. What the script returns is not read. */
export function defineCodeState<Variables = VariablesOf<OnlyWorkflow>, Tools = ToolsOf<OnlyWorkflow>>(
  script: (input: CodeStateInput<Variables, Tools>) => unknown,
): typeof script {
  return script;
}

/** Types a hook's default export. */
export function defineHook<Variables = VariablesOf<OnlyWorkflow>, Tools = ToolsOf<OnlyWorkflow>>(
  hook: (input: HookInput<Variables, Tools>) => HookVerdict | Promise<HookVerdict>,
): typeof hook {
  return hook;
}

export interface CheckInput<
  Input = Record<string, unknown>,
  Variables = VariablesOf<OnlyWorkflow>,
  Tools = ToolsOf<OnlyWorkflow>,
> {
  tool: string;
  /** The call's arguments, as the tool's schema has read them. */
  input: Input;
  state: string;
  variables: Variables;
  /** The session's transcript, oldest first. */
  messages: HistoryMessage[];
  /** The host's `readOnly` tools, and those that read files. */
  tools: Tools;
}

/** Types a check's default export. */
export function defineCheck<
  Input = Record<string, unknown>,
  Variables = VariablesOf<OnlyWorkflow>,
  Tools = ToolsOf<OnlyWorkflow>,
>(check: (input: CheckInput<Input, Variables, Tools>) => HookVerdict | Promise<HookVerdict>): typeof check {
  return check;
}

/** Lets the session, or the call, go on. A check's `summary` is what a person is asked to confirm. */
export function ok(summary?: string): HookVerdict {
  return summary === undefined ? { verdict: "ok" } : { verdict: "ok", summary };
}

/** Refuses the move, or the call. */
export function veto(reason: string): HookVerdict {
  return { verdict: "veto", reason };
}

/** Sends the agent back to its work with the reason. */
export function correct(reason: string): HookVerdict {
  return { verdict: "correct", reason };
}
