import type { Graph, GraphEdge, GraphNode } from "./graph.js";
import { captionOf, oneLine, wrapLabel } from "./labels.js";
import { LIGHT } from "./palette.js";
import type { PathTaken } from "./path-taken.js";

const SHAPES: Record<GraphNode["kind"], [open: string, close: string]> = {
  trigger: ["([", "])"],
  agent: ["(", ")"],
  code: ["[[", "]]"],
  grader: ["{{", "}}"],
  human: ["[/", "/]"],
};

export function toMermaid(graph: Graph, taken?: PathTaken): string {
  const ids = new Map(graph.nodes.map((node, index) => [node.id, idOf(node, index)]));
  const [nodesTaken, edgesTaken] = [new Set(taken?.nodes), new Set(taken?.edges)];

  const nodes = graph.nodes.map((node) => {
    const [open, close] = SHAPES[node.kind];
    const label = `${escaped(oneLine(node.name))}<br/><small>${escaped(captionOf(node))}</small>`;
    return `${ids.get(node.id)}${open}"${label}"${close}:::${node.kind}`;
  });
  const rules = (graph.rules ?? []).map((rule, index) => `r${index}>"${escaped(oneLine(rule))}"]`);
  const legend = rules.length > 0 ? ['subgraph rules["Rules, in every state"]', ...rules, "end"] : [];
  const edges = graph.edges.map(({ from, to, kind, label = "" }) => {
    const text = wrapLabel(label).map(escaped).join("<br/>");
    const arrow = kind === "on_error" || kind === "timeout" ? "-.->" : "-->";
    return `${ids.get(from)} ${arrow}${text && `|"${text}"|`} ${ids.get(to)}`;
  });
  const classes = Array.from(new Set(graph.nodes.map(({ kind }) => kind)), (kind) => {
    const { fill, accent } = LIGHT.nodes[kind];
    return `classDef ${kind} fill:${fill},stroke:${accent},color:${LIGHT.text}`;
  });
  const linkStyle = (test: (edge: GraphEdge) => boolean, style: string): string[] => {
    const indexes = graph.edges.flatMap((edge, index) => (test(edge) ? [index] : []));
    return indexes.length > 0 ? [`linkStyle ${indexes.join(",")} ${style}`] : [];
  };
  const highlights = Array.from(nodesTaken, (id) => {
    return `style ${ids.get(id)} stroke:${LIGHT.taken},stroke-width:${id === taken?.current ? 6 : 3}px`;
  });

  const styles = [
    ...classes,
    ...linkStyle(({ id, kind }) => kind === "on_error" && !edgesTaken.has(id), `stroke:${LIGHT.on_error}`),
    ...linkStyle(({ id }) => edgesTaken.has(id), `stroke:${LIGHT.taken},stroke-width:3px`),
    ...highlights,
  ];
  return `${["flowchart TD", ...nodes, ...edges, ...legend, ...styles].join("\n  ")}\n`;
}

/** The prefix keeps a slug such as `end` or `class` from being a keyword. A trigger's id may hold any character. */
function idOf({ kind, name }: GraphNode, index: number): string {
  return kind === "trigger" ? `t${index}` : `s_${name.replaceAll("-", "_")}`;
}

/** Mermaid reads HTML, Markdown, icons and formulas in a label, so all but the plainest punctuation is an entity. */
function escaped(text: string): string {
  return text.replace(/[^\p{L}\p{M}\p{N} _.,'·…-]|(?<![a-z\d])_/gu, (character) => `#${character.codePointAt(0)};`);
}
