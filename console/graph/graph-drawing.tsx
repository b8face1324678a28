import { Zap } from "lucide-react";
import type { KeyboardEvent, ReactNode } from "react";
import { type Drawing, type DrawnEdge, type DrawnNode, type PathTaken, TYPE } from "../../src/graph/index.js";
import { STATE_LOOKS } from "../ui/badge.js";
import type { Tone } from "../ui/tone.js";

const NODE_LOOKS = { ...STATE_LOOKS, trigger: { icon: Zap, tone: "neutral" } };
const ARROWS = ["plain", "taken", "on_error", "timeout"];

interface GraphDrawingProps {
  drawing: Drawing;
  taken?: PathTaken;
  /** The colour of the ring round the state where the session stands, which pulses while it is `live`. */
  tone?: Tone;
  live: boolean;
  selected?: string;
  marked?: readonly string[];
  onSelect(node: string): void;
}

export function GraphDrawing(props: GraphDrawingProps): ReactNode {
  const { drawing, taken, tone, live, selected, marked, onSelect } = props;
  const { width, height, nodes, edges } = drawing;
  const passed = new Set(taken?.nodes ?? marked);
  const followed = new Set(taken?.edges);
  const current = nodes.find(({ id }) => id === taken?.current);
  return (
    // biome-ignore lint/a11y/useSemanticElements: a drawing cannot be a fieldset
    <svg className="graph" viewBox={`0 0 ${width} ${height}`} role="group" aria-label="States and transitions">
      <defs>
        {ARROWS.map((arrow) => (
          <marker
            key={arrow}
            id={`arrow-${arrow}`}
            className={`edge ${arrow}`}
            markerUnits="userSpaceOnUse"
            markerWidth={10}
            markerHeight={10}
            refX={8}
            refY={5}
            orient="auto"
          >
            <path d="M0,1 L9,5 L0,9 z" />
          </marker>
        ))}
      </defs>
      {edges.map(({ id, kind, path }) => {
        const look = followed.has(id) ? "taken" : ARROWS.includes(kind) ? kind : "plain";
        return <path key={id} className={`edge route ${look}`} d={path} markerEnd={`url(#arrow-${look})`} />;
      })}
      {edges.map((edge) => edge.lines.length > 0 && <Label key={edge.id} edge={edge} taken={followed.has(edge.id)} />)}
      {current && <rect className={live ? "halo pulse" : "halo"} data-tone={tone} {...frameOf(current, 6)} />}
      {nodes.map((node) => (
        <Node
          key={node.id}
          node={node}
          visited={taken && passed.has(node.id)}
          faded={Boolean(taken ?? marked) && !passed.has(node.id)}
          current={node === current}
          selected={node.id === selected}
          onSelect={onSelect}
        />
      ))}
    </svg>
  );
}

function frameOf({ kind, x, y, width, height }: DrawnNode, margin = 0): Record<string, number> {
  return {
    x: x - width / 2 - margin,
    y: y - height / 2 - margin,
    width: width + 2 * margin,
    height: height + 2 * margin,
    rx: (kind === "trigger" ? height / 2 : 10) + margin,
  };
}

function Label({
  edge: { lines, x, y, width, height, description },
  taken,
}: {
  edge: DrawnEdge;
  taken: boolean;
}): ReactNode {
  const top = y - height / 2;
  return (
    <g className={taken ? "edge-label taken" : "edge-label"}>
      {description && <title>{description}</title>}
      <rect x={x - width / 2} y={top} width={width} height={height} rx={4} />
      {[...lines.entries()].map(([position, line]) => (
        <text key={position} x={x} y={top + (position + 1) * TYPE.lineHeight - 1} fontSize={TYPE.label}>
          {line}
        </text>
      ))}
    </g>
  );
}

interface NodeProps {
  node: DrawnNode;
  /** Undefined when no session is shown. */
  visited?: boolean;
  faded: boolean;
  current: boolean;
  selected: boolean;
  onSelect(node: string): void;
}

function Node({ node, visited, faded, current, selected, onSelect }: NodeProps): ReactNode {
  const { id, kind, name, caption, description, x, y, width } = node;
  const { icon: Icon, tone } = NODE_LOOKS[kind];
  const left = x - width / 2 + (kind === "trigger" ? 20 : 14);

  function selectByKey(event: KeyboardEvent): void {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onSelect(id);
  }

  return (
    // biome-ignore lint/a11y/useSemanticElements: SVG has no button element
    <g
      className="node"
      role="button"
      tabIndex={0}
      aria-label={`${name}, ${caption}${visited ? ", visited" : ""}`}
      aria-current={current ? "step" : selected || undefined}
      data-tone={faded ? "neutral" : tone}
      data-faded={faded}
      onClick={() => onSelect(id)}
      onKeyDown={selectByKey}
    >
      {description && <title>{description}</title>}
      <rect className="node-shape" {...frameOf(node)} />
      <text className="node-name" x={left} y={y - 3} fontSize={TYPE.name}>
        {name}
      </text>{" "}
      <Icon className="node-icon" x={left} y={y + 4} size={12} />
      <text className="node-caption" x={left + 16} y={y + 14} fontSize={TYPE.label}>
        {caption}
      </text>
    </g>
  );
}
