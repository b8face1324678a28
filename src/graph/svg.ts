// One self-contained picture. It brings its own background, so it reads on any page, whichever scheme the viewer has.
import { type DrawnEdge, type DrawnNode, type Point, pathData, round } from "./drawing.js";
import type { Graph } from "./graph.js";
import { oneLine } from "./labels.js";
import { layOut, TYPE } from "./layout.js";
import { DARK, LIGHT, type Palette } from "./palette.js";
import type { PathTaken } from "./path-taken.js";

const ARROWS = ["line", "on_error", "timeout", "taken"] as const;

const LEGEND = { width: 620, margin: 20, lineHeight: 17, lineChars: 90 };

const STYLE = `
text { font-family: Inter, system-ui, "Segoe UI", Helvetica, Arial, sans-serif; text-anchor: middle }
.name { font-size: ${TYPE.name}px; font-weight: 600 }
.caption { font-size: ${TYPE.caption}px; font-weight: 600; letter-spacing: .4px }
.label { font-size: ${TYPE.label}px }
.shape { stroke-width: 1.25 }
.route { fill: none; stroke-width: 1.4 }
.on_error .route { stroke-dasharray: 5 4 }
.timeout .route { stroke-dasharray: 1 4; stroke-linecap: round }
.taken .shape, .taken .route { stroke-width: 2.5 }
.halo { fill: none; stroke-width: 12; opacity: .3 }
.untaken .shape, .untaken .route { opacity: .4 }
.untaken text { opacity: .65 }`;

export function toSvg(graph: Graph, taken?: PathTaken): string {
  const { nodes, edges, ...size } = layOut(graph);
  const legend = legendOf(graph.rules ?? []);
  const width = legend.length > 0 ? Math.max(size.width, LEGEND.width) : size.width;
  const height = size.height + (legend.length > 0 ? legend.length * LEGEND.lineHeight + LEGEND.margin : 0);
  const marks = (ids: string[] | undefined): ((id: string) => string) => {
    const passed = new Set(ids);
    return (id) => (!taken ? "" : passed.has(id) ? " taken" : " untaken");
  };
  const [nodeMark, edgeMark] = [marks(taken?.nodes), marks(taken?.edges)];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    titleOf(graph.title ?? graph.workflow),
    `<style>${STYLE}\n${colours(LIGHT)}\n@media (prefers-color-scheme: dark) {\n${colours(DARK)}\n}\n</style>`,
    `<defs>${ARROWS.map(arrowHead).join("")}</defs>`,
    `<rect class="paper" x=".5" y=".5" width="${width - 1}" height="${height - 1}" rx="12"/>`,
    ...edges.map((edge) => drawRoute(edge, edgeMark(edge.id))),
    ...edges.filter(({ lines }) => lines.length > 0).map((edge) => drawLabel(edge, edgeMark(edge.id))),
    ...nodes.map((node) => drawNode(node, nodeMark(node.id), node.id === taken?.current)),
    ...legend.map((line, index) => {
      const y = round(size.height + (index + 0.5) * LEGEND.lineHeight);
      return `<text class="label" style="text-anchor: start" x="${LEGEND.margin}" y="${y}">${escaped(line)}</text>`;
    }),
    "</svg>\n",
  ].join("\n");
}

/** The rules, in lines to go under the picture. */
function legendOf(rules: string[]): string[] {
  const line = new RegExp(`\\S.{0,${LEGEND.lineChars - 1}}(?=\\s|$)|\\S{${LEGEND.lineChars}}`, "gu");
  const lines = rules.flatMap((rule) => oneLine(`• ${rule}`).match(line) ?? []);
  return lines.length > 0 ? ["Rules, in every state:", ...lines] : [];
}

function colours(palette: Palette): string {
  return [
    `.paper { fill: ${palette.paper}; stroke: ${palette.border} } .backing { fill: ${palette.paper} }`,
    `.name { fill: ${palette.text} } .label { fill: ${palette.label} } .route { stroke: ${palette.line} }`,
    ...Object.entries(palette.nodes).map(
      ([kind, { fill, accent }]) =>
        `.${kind} .shape { fill: ${fill}; stroke: ${accent} } .${kind} .caption { fill: ${accent} }`,
    ),
    ...(["on_error", "timeout", "taken"] as const).map(
      (kind) => `.${kind} .route { stroke: ${palette[kind]} } .${kind} .label { fill: ${palette[kind]} }`,
    ),
    ARROWS.map((arrow) => `#${arrow} { fill: ${palette[arrow]} }`).join(" "),
    `.halo { stroke: ${palette.taken} }`,
  ].join("\n");
}

function arrowHead(id: string): string {
  const frame = 'markerUnits="userSpaceOnUse" markerWidth="10" markerHeight="10" refX="9" refY="5" orient="auto"';
  return `<marker id="${id}" ${frame}><path d="M0,1 L9,5 L0,9 z"/></marker>`;
}

function drawRoute({ kind, path, description, label }: DrawnEdge, mark: string): string {
  const arrow = mark === " taken" ? "taken" : kind === "on_error" || kind === "timeout" ? kind : "line";
  const route = `<path class="route" d="${path}" marker-end="url(#${arrow})"/>`;
  return `<g class="${kind}${mark}">${titleOf(description ?? label)}${route}</g>`;
}

function drawLabel({ kind, lines, x, y, width, height, description }: DrawnEdge, mark: string): string {
  const [left, top] = [round(x - width / 2), round(y - height / 2)];
  const backing = `<rect class="backing" x="${left}" y="${top}" width="${width}" height="${height}" rx="4"/>`;
  const texts = lines.map((line, index) => text("label", x, top + (index + 1) * TYPE.lineHeight - 1, line));
  return `<g class="${kind}${mark}">${titleOf(description)}${backing}${texts.join("")}</g>`;
}

function drawNode(node: DrawnNode, mark: string, current: boolean): string {
  const { kind, name, caption, description, x, y } = node;
  return [
    `<g class="${kind}${mark}">${titleOf(description)}`,
    current ? outline(node, "halo") : "",
    outline(node, "shape"),
    node.terminal ? outline({ ...node, width: node.width - 6, height: node.height - 6 }, "shape", 3) : "",
    text("name", x, y - 2, name),
    text("caption", x, y + 13, caption.toUpperCase()),
    "</g>",
  ].join("");
}

/** Each kind has a shape as well as a colour, for readers and printers that cannot tell the colours apart. */
function outline({ kind, x, y, width, height }: DrawnNode, className: string, inset = 0): string {
  const [left, right, top, bottom] = [x - width / 2, x + width / 2, y - height / 2, y + height / 2];
  if (kind === "grader" || kind === "human") {
    const corners =
      kind === "grader"
        ? [
            at(left, y),
            at(left + 12, top),
            at(right - 12, top),
            at(right, y),
            at(right - 12, bottom),
            at(left + 12, bottom),
          ]
        : [at(left - 4, bottom), at(left + 4, top), at(right + 4, top), at(right - 4, bottom)];
    return `<path class="${className}" d="${pathData("M", ...corners, "z")}" stroke-linejoin="round"/>`;
  }
  const radius = Math.max(0, { trigger: height / 2, agent: 12, code: 2 }[kind] - inset);
  return `<rect class="${className}" x="${round(left)}" y="${round(top)}" width="${width}" height="${height}" rx="${radius}"/>`;
}

function at(x: number, y: number): Point {
  return { x, y };
}

function text(className: string, x: number, y: number, content: string): string {
  return `<text class="${className}" x="${round(x)}" y="${round(y)}">${escaped(content)}</text>`;
}

function titleOf(content: string | undefined): string {
  return content ? `<title>${escaped(content)}</title>` : "";
}

function escaped(content: string): string {
  return oneLine(content).replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
}
