import { layOutColumn } from "./column-layout.js";
import type { Drawing, SizedEdge, SizedNode } from "./drawing.js";
import type { Graph, GraphEdge, GraphNode } from "./graph.js";
import { captionOf, oneLine, textWidth, wrapLabel } from "./labels.js";
import { layOutLayers } from "./layered-layout.js";

/** The font sizes and the line height that the boxes are made for. */
export const TYPE = { name: 14, caption: 10, label: 11, lineHeight: 14 };

// Dagre makes a node for each layer that an edge crosses, and its time grows faster than their number.
const MAX_LAYERED_NODES = 250;
const MAX_LAYERS_CROSSED = 2_500;

/** Places a graph in layers from top to bottom or, if it is too large for that to be quick or legible, in one column. */
export function layOut(graph: Graph): Drawing {
  const nodes = graph.nodes.map(sizeNode);
  const edges = graph.edges.map(sizeEdge);
  const layered = nodes.length <= MAX_LAYERED_NODES && layersCrossed(graph) <= MAX_LAYERS_CROSSED;
  return layered ? layOutLayers(nodes, edges) : layOutColumn(nodes, edges);
}

function sizeNode(node: GraphNode): SizedNode {
  const [name, caption] = [oneLine(node.name), captionOf(node)];
  const text = Math.max(textWidth(name, TYPE.name), textWidth(caption.toUpperCase(), TYPE.caption));
  return { ...node, name, caption, width: Math.max(text + 36, 112), height: 48 };
}

function sizeEdge(edge: GraphEdge): SizedEdge {
  const lines = wrapLabel(edge.label ?? "");
  if (lines.length === 0) return { ...edge, lines, width: 0, height: 0 };
  const text = Math.max(...lines.map((line) => textWidth(line, TYPE.label)));
  return { ...edge, lines, width: text + 8, height: lines.length * TYPE.lineHeight + 4 };
}

/** An estimate over all edges, with each node as many layers up as its longest way down that closes no cycle. */
function layersCrossed({ nodes, edges }: Graph): number {
  const targets = new Map(nodes.map(({ id }): [string, string[]] => [id, []]));
  for (const { from, to } of edges) targets.get(from)?.push(to);

  const layers = new Map<string, number>();
  const layerOf = (id: string): number => {
    if (!layers.has(id)) {
      layers.set(id, 0);
      layers.set(id, 1 + (targets.get(id) ?? []).reduce((highest, to) => Math.max(highest, layerOf(to)), 0));
    }
    return layers.get(id) ?? 0;
  };
  return edges.reduce((sum, { from, to }) => sum + Math.max(1, Math.abs(layerOf(from) - layerOf(to))), 0);
}
