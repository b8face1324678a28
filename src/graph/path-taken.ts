import type { TrailKind, TrailStep } from "../session/history.js";
import { type Graph, type GraphEdge, triggerNodeId } from "./graph.js";

/** The ids of the nodes and edges that a session has been through, each once, and of the node where it stands. */
export interface PathTaken {
  nodes: string[];
  edges: string[];
  current?: string;
}

/** A reset follows no edge, and a sub-workflow's step does not move the session. */
const EDGE_KINDS: Partial<Record<TrailKind, GraphEdge["kind"]>> = {
  trigger: "trigger",
  agent: "transition",
  human: "transition",
  grader: "transition",
  code: "transition",
  on_error: "on_error",
  timeout: "timeout",
};

/** Steps through states or edges that an edit has since removed are left out. */
export function pathTaken(graph: Graph, trail: readonly Pick<TrailStep, "to" | "kind" | "reason">[]): PathTaken {
  const known = new Set(graph.nodes.map(({ id }) => id));
  const edgeIds = new Map(graph.edges.map(({ id, kind, from, to }) => [JSON.stringify([kind, from, to]), id]));
  const nodes = new Set<string>();
  const edges = new Set<string>();
  let current: string | undefined;
  for (const { to, kind, reason = "" } of trail) {
    const from = kind === "trigger" ? triggerNodeId(reason) : current;
    const edge = edgeIds.get(JSON.stringify([EDGE_KINDS[kind], from, to]));
    if (edge !== undefined) edges.add(edge);
    if (from !== undefined && known.has(from)) nodes.add(from);
    if (known.has(to)) nodes.add(to);
    current = to;
  }
  return { nodes: [...nodes], edges: [...edges], current: nodes.has(current ?? "") ? current : undefined };
}
