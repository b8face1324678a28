import type { HostFacts } from "./check-lists.js";
import { type Diagnostic, isError } from "./diagnostics.js";
import type { Machine } from "./machine.js";
import { readWorkflow } from "./read-workflow.js";

/** Checks the text of one workflow.yaml. Scripts, sub-workflows and the proof of guarantees need the workspace. */
export function validateWorkflow(
  text: string,
  { slug = "workflow", ...facts }: HostFacts & { slug?: string } = {},
): { valid: boolean; diagnostics: Diagnostic[]; machine?: Machine } {
  const { yaml, machine } = readWorkflow(slug, text, facts);
  const valid = !yaml.diagnostics.some(isError);
  return { valid, diagnostics: yaml.diagnostics, ...(valid && { machine }) };
}
