import { Graph as DagreGraph, layout } from "@dagrejs/dagre";
import { type Box, type Drawing, MARGIN, type Point, pathData, type SizedEdge, type SizedNode } from "./drawing.js";

type Route = Box & { points: Point[] };

export function layOutLayers(nodes: SizedNode[], edges: SizedEdge[]): Drawing {
  // Dagre keeps ids as object keys, where a state named `constructor` or `1` would not be just a name.
  const key = (id: string): string => `:${id}`;
  const placed = new DagreGraph({ multigraph: true });
  placed.setGraph({ nodesep: 28, edgesep: 18, ranksep: 44, marginx: MARGIN, marginy: MARGIN });
  for (const { id, width, height } of nodes) placed.setNode(key(id), { width, height });
  for (const { id, from, to, kind, width, height } of edges) {
    // The heavier an edge, the straighter: the ordinary way through should read as the spine.
    const weight = kind === "on_error" || kind === "timeout" ? 1 : 4;
    placed.setEdge(key(from), key(to), { width, height, weight, labelpos: "c" }, id);
  }
  layout(placed, { useDynamic: false });

  return {
    width: Math.ceil(placed.graph().width),
    height: Math.ceil(placed.graph().height),
    nodes: nodes.map((node) => {
      const { x, y }: Box = placed.node(key(node.id));
      return { ...node, x, y };
    }),
    edges: edges.map((edge) => {
      const { points, x = 0, y = 0 }: Route = placed.edge(key(edge.from), key(edge.to), edge.id);
      const path = edge.from === edge.to ? loop(placed.node(key(edge.from)), x) : curveAlong(points);
      return { ...edge, x, y, path };
    }),
  };
}

/** A smooth line from the first point to the last, which the points between them pull on. */
function curveAlong(points: Point[]): string {
  const parts = points.flatMap((point, index): (string | Point)[] => {
    const next = points[index + 1];
    if (index === 0) return ["M", point];
    if (!next) return ["L", point];
    return ["Q", point, { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 }];
  });
  return pathData(...parts);
}

/** Dagre keeps room for a loop beside its node, but the points that it gives do not join the node. */
function loop({ x, y, width }: Box, reach: number): string {
  const side = x + width / 2;
  const [above, below] = [y - 14, y + 14];
  const bends = [above - 12, below + 12].map((height) => ({ x: Math.max(reach, side + 32), y: height }));
  return pathData("M", { x: side, y: above }, "C", ...bends, { x: side, y: below });
}
