// For graphs too large for layers: one node a row, in the order written, in time linear in the graph's size.
import {
  type Drawing,
  type DrawnEdge,
  type DrawnNode,
  MARGIN,
  pathData,
  type SizedEdge,
  type SizedNode,
} from "./drawing.js";

const ROW_HEIGHT = 84;
const MAX_REACH = 260;

/** Transitions that skip rows arc on the right; triggers, `on_error` routes and timeouts on the left. */
export function layOutColumn(nodes: SizedNode[], edges: SizedEdge[]): Drawing {
  const width = nodes.reduce((widest, node) => Math.max(widest, node.width), 0);
  const x = MARGIN + MAX_REACH + width / 2;
  const rows = new Map(
    nodes.map((node, row) => [node.id, { ...node, width, x, y: MARGIN + node.height / 2 + row * ROW_HEIGHT }]),
  );
  return {
    width: Math.ceil(2 * x),
    height: 2 * MARGIN + nodes.length * ROW_HEIGHT,
    nodes: [...rows.values()],
    edges: edges.flatMap((edge) => {
      const [from, to] = [rows.get(edge.from), rows.get(edge.to)];
      // Labels would pile up on one another, so an edge has only its style and its description.
      return from && to ? [{ ...edge, lines: [], x: 0, y: 0, width: 0, height: 0, path: route(edge, from, to) }] : [];
    }),
  };
}

function route({ kind }: Pick<DrawnEdge, "kind">, from: DrawnNode, to: DrawnNode): string {
  const rows = (to.y - from.y) / ROW_HEIGHT;
  if (rows === 1 && (kind === "transition" || kind === "trigger")) {
    return pathData("M", { x: from.x, y: from.y + from.height / 2 }, "L", { x: to.x, y: to.y - to.height / 2 });
  }
  const side = kind === "transition" ? 1 : -1;
  const border = from.x + (side * from.width) / 2;
  const outer = border + side * Math.min(MAX_REACH, 40 + 28 * Math.sqrt(Math.abs(rows)));
  const [leaves, arrives] = [from.y + 10, to.y - 10];
  const bends = [leaves, arrives].map((y) => ({ x: outer, y }));
  return pathData("M", { x: border, y: leaves }, "C", ...bends, { x: border, y: arrives });
}
