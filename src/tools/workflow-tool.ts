import type { ToolSpec } from "../model/port.js";
import type { Definition, Trigger } from "../spec/machine.js";
import { describeEntry, signatureJsonSchema } from "../spec/signature.js";
import { WORKFLOW_TOOL_PREFIX } from "../spec/tool-names.js";

/** The workflow that a tool name stands for, and the trigger through which a caller enters it. */
export function delegateOf(caller: Definition, tool: string): { definition: Definition; manual: Trigger } | undefined {
  const definition = caller.children.get(tool.slice(WORKFLOW_TOOL_PREFIX.length));
  const manual = definition?.machine.triggers.get("manual");
  return definition && manual && { definition, manual };
}

/** A workflow's `manual` signature, as the tool that calls it. */
export function workflowTool(caller: Definition, name: string): ToolSpec | undefined {
  const target = delegateOf(caller, name);
  if (!target) return undefined;
  const { description = `Run the workflow '${target.definition.machine.slug}'.`, requires, returns } = target.manual;
  const result = returns.length > 0 ? ` Returns: ${returns.map(describeEntry).join("; ")}` : "";
  return { name, description: description + result, parameters: { ...signatureJsonSchema(requires) } };
}
