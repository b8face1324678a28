// A graph with a place for everything, in pixels from the top left.
import type { GraphEdge, GraphNode } from "./graph.js";

export interface Point {
  x: number;
  y: number;
}

interface Size {
  width: number;
  height: number;
}

/** `x` and `y` are its centre. */
export type Box = Point & Size;

export type SizedNode = GraphNode & Size & { caption: string };
/** `lines` is the label, wrapped. The size is the label's, and zero without one. */
export type SizedEdge = GraphEdge & Size & { lines: string[] };

export type DrawnNode = SizedNode & Box;
/** The box is the label's. `path` is SVG path data, from the border of one node to the border of the other. */
export type DrawnEdge = SizedEdge & Box & { path: string };

export interface Drawing extends Size {
  nodes: DrawnNode[];
  edges: DrawnEdge[];
}

export const MARGIN = 28;

/** Path data from commands and the points that follow them. */
export function pathData(...parts: (string | Point)[]): string {
  return parts.map((part) => (typeof part === "string" ? part : `${round(part.x)},${round(part.y)}`)).join(" ");
}

export function round(pixels: number): number {
  return Math.round(pixels * 10) / 10;
}
