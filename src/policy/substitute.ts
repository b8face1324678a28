import { limits } from "../base/limits.js";
import { parseTemplate, type Reference, valueAt } from "../spec/references.js";
import { nearest } from "../spec/suggest.js";
import type { Variables } from "./scope.js";

/** The value that a reference stands for. */
export function lookUp(
  { name, path, source }: Reference,
  variables: Variables,
): { value: unknown } | { problem: string } {
  const variable = variables.get(name);
  if (!variable) {
    const meant = nearest(name, [...variables.keys()]);
    return { problem: `the variable '${name}' is not set${meant ? ` (did you mean '${meant}'?)` : ""}` };
  }
  const value = valueAt(variable.value, path);
  return value === undefined ? { problem: `'${name}' holds nothing at ${source}` } : { value };
}

/**
 * Replaces the references in a model's arguments. A string that is one reference becomes the value itself; within a
 * longer one, a value that is no string is written as JSON. What a value holds is never read as a reference.
 */
export function substitute(
  args: Record<string, unknown>,
  variables: Variables,
): { args: Record<string, unknown> } | { problem: string } {
  let problem: string | undefined;
  let inserted = 0;

  function fill(text: string): unknown {
    const parts = parseTemplate(text);
    if ("problem" in parts) return reject(parts.problem);
    let filled = "";
    for (const part of parts) {
      if (typeof part === "string") {
        filled += part;
        continue;
      }
      const found = lookUp(part, variables);
      if ("problem" in found) return reject(found.problem);
      const written = typeof found.value === "string" ? found.value : JSON.stringify(found.value);
      inserted += written.length;
      if (inserted > limits.variableChars) {
        problem = `The references in these arguments come to more than ${limits.variableChars} characters.`;
        return undefined;
      }
      if (parts.length === 1) return found.value;
      filled += written;
    }
    return filled;
  }

  function reject(cause: string): undefined {
    problem = `A reference in the arguments cannot be used: ${cause}. To pass the text \${{ itself, write $\${{.`;
  }

  function visit(value: unknown, depth: number): unknown {
    if (problem !== undefined) return value;
    if (typeof value === "string") return value.includes("${{") ? fill(value) : value;
    if (typeof value !== "object" || value === null) return value;
    if (depth > limits.jsonDepth + 2) {
      problem = `The arguments are nested more than ${limits.jsonDepth} levels deep.`;
      return value;
    }
    const before = Object.values(value);
    const after = before.map((member) => visit(member, depth + 1));
    if (after.every((member, index) => member === before[index])) return value;
    return Array.isArray(value)
      ? after
      : Object.fromEntries(Object.keys(value).map((key, index) => [key, after[index]]));
  }

  const result = visit(args, 1) as Record<string, unknown>;
  return problem === undefined ? { args: result } : { problem };
}
