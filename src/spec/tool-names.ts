import type { State } from "./machine.js";

export const FILE_TOOLS: readonly string[] = [
  "ls",
  "read_file",
  "write_file",
  "edit_file",
  "copy_file",
  "move_file",
  "remove_file",
  "glob",
  "grep",
];

export const INTERPRETER_TOOLS: readonly string[] = ["archmax_eval", "archmax_run"];

/** The workflow-wide grant of a workflow that declares none. */
export const DEFAULT_TOOLS: readonly string[] = [...FILE_TOOLS, "write_todos", ...INTERPRETER_TOOLS];

const SHARED_CONTROLS = ["archmax_advance", "archmax_raise", "archmax_get_variables", "archmax_set_variables"];

export const AGENT_CONTROLS: readonly string[] = [...SHARED_CONTROLS, "archmax_reset", "archmax_wait"];

export const AUTOMATED_CONTROLS: readonly string[] = [...SHARED_CONTROLS, "archmax_get_history"];

export const CONTROL_TOOLS: ReadonlySet<string> = new Set([...AGENT_CONTROLS, ...AUTOMATED_CONTROLS]);

/** The built-in tools that are as a host's `readOnly` ones. */
export const READING_TOOLS: ReadonlySet<string> = new Set([
  "ls",
  "read_file",
  "glob",
  "grep",
  "archmax_get_variables",
  "archmax_get_history",
]);

/** Neither a host's tool nor a workflow. */
export function isBuiltIn(tool: string): boolean {
  return DEFAULT_TOOLS.includes(tool) || CONTROL_TOOLS.has(tool);
}

/** No grant gives these to a grader or a code state. */
export const AGENT_ONLY_TOOLS: readonly string[] = [
  "write_todos",
  ...INTERPRETER_TOOLS,
  "archmax_wait",
  "archmax_reset",
];

/** Followed by a slug, it names the tool that runs that workflow. */
export const WORKFLOW_TOOL_PREFIX = "archmax_workflow_";

export function isAutomated(state: State): boolean {
  return state.type === "grader" || state.type === "code";
}
