import { type AnyNode, type Program, parse } from "acorn";
import { messageOf } from "../base/errors.js";

export interface ScriptProblem {
  problem: string;
  line: number;
  column: number;
  /** The script parses, and its only fault is what it imports. */
  isImport?: true;
}

const TYPE_CARRIER = /^(@archmax-ai\/harness|archmax-runtime)(\/|$)/;

/** Parses a script as the sandbox runs it. Its only imports may be the packages that carry its types. */
export function parseScript(source: string): { program: Program } | ScriptProblem {
  const at = (offset: number, problem: string): ScriptProblem => {
    const lines = source.slice(0, offset).split("\n");
    return { problem, line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
  };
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

/** Every node of a syntax tree, parents before their children. */
export function nodesOf(program: Program): AnyNode[] {
  const found: object[] = [program];
  for (const value of found) {
    for (const child of Object.values(value)) if (typeof child === "object" && child) found.push(child);
  }
  return found.filter((value): value is AnyNode => "type" in value);
}
