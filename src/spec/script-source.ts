import { type AnyNode, type Program, parse } from "acorn";
import { messageOf } from "../base/errors.js";

export interface ScriptProblem {
  problem: string;
  line: number;
  column: number;
  /** The script parses, and its only fault is what it imports. */
  isImport?: true;
}

interface WrittenCall {
  name: string;
  /** The word `tools`. */
  object: AnyNode;
}

const TYPE_CARRIER = /^(@archmax-ai\/harness|archmax-runtime)(\/|$)/;

/** Parses a script as the sandbox runs it. Its only imports may be the packages that carry its types. */
export function parseScript(source: string): { program: Program } | ScriptProblem {
  const at = (offset: number, problem: string): ScriptProblem => ({ problem, ...positionIn(source, offset) });
  let program: Program;
  try {
    program = parse(source, {
      ecmaVersion: "latest",
      allowImportExportEverywhere: true,
      allowAwaitOutsideFunction: true,
      allowHashBang: true,
    });
  } catch (error) {
    const offset = error instanceof SyntaxError && "pos" in error ? Number(error.pos) : 0;
    return at(offset, `SyntaxError: ${messageOf(error).replace(/ \(\d+:\d+\)$/, "")}`);
  }
  for (const node of nodesOf(program)) {
    const remedy = "a script reaches everything through tools";
    const refuse = (problem: string): ScriptProblem => ({ ...at(node.start, problem), isImport: true });
    if (node.type === "ImportExpression") return refuse(`import() is not available; ${remedy}`);
    const imported = "source" in node && node.source?.type === "Literal" ? String(node.source.value) : undefined;
    if (imported !== undefined && !TYPE_CARRIER.test(imported)) {
      return refuse(`'${imported}' cannot be imported; ${remedy}, and imports only archmax-runtime/sandbox`);
    }
  }
  return { program };
}

export function positionIn(source: string, offset: number): { line: number; column: number } {
  const lines = source.slice(0, offset).split("\n");
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}

/** Every node of a syntax tree, parents before their children. */
export function nodesOf(root: AnyNode): AnyNode[] {
  const found: object[] = [root];
  for (const value of found) {
    for (const child of Object.values(value)) if (typeof child === "object" && child) found.push(child);
  }
  return found.filter((value): value is AnyNode => "type" in value);
}

/** The calls that are written `tools.name(…)` or `tools["name"](…)`. */
export function toolCallsIn(program: Program): WrittenCall[] {
  return nodesOf(program).flatMap((node) => {
    const callee = node.type === "CallExpression" && !node.optional ? node.callee : undefined;
    const name = callee && toolNamedBy(callee);
    return name !== undefined && callee?.type === "MemberExpression" ? { object: callee.object, name } : [];
  });
}

/** Of those calls, the ones for which the script never looks whether the tool is there. */
export function uncheckedToolCalls(program: Program): WrittenCall[] {
  const calls = toolCallsIn(program);
  const called = new Set(calls.map(({ object }) => object));
  const looks = nodesOf(program).filter((node) => node.type === "MemberExpression" && !called.has(node.object));
  const checked = new Set(looks.map(toolNamedBy));
  return calls.filter(({ name }) => !checked.has(name));
}

export function toolNamedBy(node: AnyNode): string | undefined {
  if (node.type !== "MemberExpression" || node.object.type !== "Identifier" || node.object.name !== "tools") {
    return undefined;
  }
  const { property, computed } = node;
  if (computed) return property.type === "Literal" && typeof property.value === "string" ? property.value : undefined;
  return property.type === "Identifier" ? property.name : undefined;
}

/** The second name that a tool has in a script. */
export function camelCased(tool: string): string {
  return tool.replace(/(?<=[^-_.])[-_.]+([^-_.])/g, (_, letter: string) => letter.toUpperCase());
}
