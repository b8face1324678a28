// A tool's answer reaches a script as text. A check that forgets to parse it compares with undefined, and may admit any call.
import type { AnyNode, Program } from "acorn";
import { nodesOf, toolNamedBy } from "./script-source.js";

/**
 * The places that read a field of such text, which is always undefined. A name counts
 * only if the script binds it nowhere else, since scopes are not followed.
 */
export function fieldsReadFromText(program: Program): { tool: string; field: string; start: number }[] {
  const nodes = nodesOf(program);
  const answerers = new Map<string, string>();
  const bound = nodes
    .flatMap(patternsIn)
    .flatMap((pattern) => nodesOf(pattern).filter((node) => node.type === "Identifier"));
  for (const node of nodes) {
    if (node.type !== "VariableDeclarator" || node.id.type !== "Identifier") continue;
    const { name } = node.id;
    const tool = answererOf(node.init);
    if (tool !== undefined && bound.filter((other) => other.name === name).length === 1) answerers.set(name, tool);
  }
  return nodes.flatMap((node) => {
    const [object, keys] = fieldReadsIn(node);
    const tool = object?.type === "Identifier" ? answerers.get(object.name) : answererOf(object);
    const key = keys.find((key) => key.type === "Identifier" && !(key.name in String.prototype));
    return tool !== undefined && key?.type === "Identifier" ? { tool, field: key.name, start: key.start } : [];
  });
}

/** The tool in `await tools.name(…)`. */
function answererOf(node: AnyNode | null | undefined): string | undefined {
  const call = node?.type === "AwaitExpression" ? node.argument : undefined;
  return call?.type === "CallExpression" ? toolNamedBy(call.callee) : undefined;
}

/** What a node declares or assigns to. */
function patternsIn(node: AnyNode): AnyNode[] {
  if (node.type === "VariableDeclarator") return [node.id];
  if (node.type === "AssignmentExpression") return [node.left];
  if (node.type === "CatchClause") return node.param ? [node.param] : [];
  return "params" in node ? node.params : [];
}

/** The object and the keys in `object.key`, or in `const { key } = object`. */
function fieldReadsIn(node: AnyNode): [object: AnyNode | null | undefined, keys: AnyNode[]] {
  if (node.type === "MemberExpression" && !node.computed) return [node.object, [node.property]];
  if (node.type !== "VariableDeclarator" || node.id.type !== "ObjectPattern") return [undefined, []];
  return [
    node.init,
    node.id.properties.flatMap((each) => (each.type === "Property" && !each.computed ? each.key : [])),
  ];
}
