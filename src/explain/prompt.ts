// The prompt of a state, made by the same functions that make it for a model call.
import type { ModelRequest, ToolSpec } from "../model/port.js";
import { systemText } from "../model/portable-request.js";
import type { WorkflowPrompts } from "../prompt/workflow-prompts.js";
import type { Brief } from "../session/session.js";
import type { State } from "../spec/machine.js";

export interface Prompt {
  system: string;
  /** A grader's first message. An agent's messages are the conversation. */
  task?: string;
  tools: readonly ToolSpec[];
  /** `shared` is the start of `system` that other states repeat, and a provider can cache. `tools` is as JSON. */
  characters: Record<"system" | "shared" | "task" | "tools" | "total", number>;
}

/** Nothing for a code state. A human state's is that of the call which tells the person where things stand. */
export function promptOf(
  prompts: WorkflowPrompts,
  state: State,
  brief: Pick<Brief, "opening" | "trigger" | "variables">,
): Prompt | undefined {
  const { slug, type, instructions = "", evidence, approvers, transitions } = state;
  if (type === "code") return undefined;
  if (type === "human") {
    const park = { state: slug, seq: 1, parkedAt: new Date(brief.opening.at).toISOString() };
    const pending = {
      ...park,
      channel: "decision",
      instructions,
      facts: {},
      evidence,
      approvers,
      transitions,
    } as const;
    return measured(prompts.parkedSystem(slug, pending), []);
  }
  const task = type === "grader" ? prompts.graderTask(state, brief) : undefined;
  return measured(prompts.system(state, brief.trigger), prompts.tools(state), task);
}

function measured(parts: ModelRequest["system"], tools: readonly ToolSpec[], task?: string): Prompt {
  const system = systemText(parts);
  const sizes = { system: system.length, task: task?.length ?? 0, tools: tools.length && JSON.stringify(tools).length };
  const total = sizes.system + sizes.task + sizes.tools;
  return { system, task, tools, characters: { ...sizes, shared: parts.stable.length, total } };
}
