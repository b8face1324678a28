// What a state's model is shown, derived from the same data that judges its calls.
import type { ToolSpec } from "../../model/port.js";
import { WorkflowPrompts } from "../../prompt/workflow-prompts.js";
import type { Session } from "../../session/session.js";
import type { Definition, State } from "../../spec/machine.js";
import { builtInTools } from "../../tools/built-in.js";
import { advance, advanceAsOffered } from "../../tools/controls/advance.js";
import { workflowTool } from "../../tools/workflow-tool.js";
import type { Host } from "../host.js";
import { scopeOf } from "../turn.js";

/** By the denials that a session inherits, or else by the host's policy, and then by definition. */
const made = new WeakMap<object, WeakMap<Definition, WorkflowPrompts>>();

export function promptsOf(host: Host, definition: Definition, { parent }: Pick<Session, "parent">): WorkflowPrompts {
  const inherits = parent && Object.values(parent.denials).some((list) => list.length > 0);
  const key = inherits ? parent.denials : host.policy;
  const byDefinition = made.get(key) ?? new WeakMap();
  made.set(key, byDefinition);
  const known = byDefinition.get(definition);
  if (known) return known;

  const { machine } = definition;
  const prompts = new WorkflowPrompts({
    hostText: host.text,
    definition,
    scopeOf: (state) => scopeOf(host, machine, state, "state", { parent }),
    specOf(name: string, state: State): ToolSpec | undefined {
      if (name === advance.name) return advanceAsOffered(machine, state);
      const tool = builtInTools.get(name) ?? host.tools.get(name) ?? workflowTool(definition, name);
      return tool && { name, description: tool.description, parameters: tool.parameters };
    },
  });
  byDefinition.set(definition, prompts);
  return prompts;
}
