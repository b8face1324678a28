// The prompt of a state, made by the same functions that make it for a model call.
import type { ModelRequest, ToolSpec } from "../model/port.js";
import { systemText } from "../model/portable-request.js";
import { agentSystem, type Briefing, graderSystem, graderTask, parkedSystem } from "../prompt/system.js";
import { offeredTools } from "../runtime/calls/offer.js";
import type { Host } from "../runtime/host.js";

export interface Prompt {
  system: string;
  /** A grader's first message. An agent's messages are the conversation. */
  task?: string;
  tools: readonly ToolSpec[];
  /** `shared` is the start of `system` that other states repeat, and a provider can cache. `tools` is as JSON. */
  characters: Record<"system" | "shared" | "task" | "tools" | "total", number>;
}

/** Nothing for a code state. A human state's is that of the call which tells the person where things stand. */
export function promptOf(host: Pick<Host, "tools">, briefing: Briefing): Prompt | undefined {
  const { definition, scope } = briefing;
  const { slug, type, instructions = "", evidence, approvers, transitions } = scope.state;
  if (type === "code") return undefined;
  if (type === "human") {
    const park = { state: slug, seq: 1, parkedAt: new Date(briefing.brief.at).toISOString() };
    const pending = {
      ...park,
      channel: "decision",
      instructions,
      facts: {},
      evidence,
      approvers,
      transitions,
    } as const;
    return measured(parkedSystem(briefing, pending), []);
  }
  const tools = offeredTools(host, definition, scope);
  if (type === "grader") return measured(graderSystem(briefing), tools, graderTask(briefing));
  return measured(agentSystem(briefing), tools);
}

function measured(parts: ModelRequest["system"], tools: readonly ToolSpec[], task?: string): Prompt {
  const system = systemText(parts);
  const sizes = { system: system.length, task: task?.length ?? 0, tools: tools.length && JSON.stringify(tools).length };
  const total = sizes.system + sizes.task + sizes.tools;
  return { system, task, tools, characters: { ...sizes, shared: parts.stable.length, total } };
}
