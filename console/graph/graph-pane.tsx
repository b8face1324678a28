import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useMemo } from "react";
import { graphOf, layOut, pathTaken } from "../../src/graph/index.js";
import type { SessionView, WorkflowView } from "../../src/server/index.js";
import { sessionLook } from "../ui/badge.js";
import { Loaded } from "../ui/feedback.js";
import { Viewport } from "../ui/viewport.js";
import { GraphDrawing } from "./graph-drawing.js";

interface GraphProps {
  title: string;
  /** With one, the graph shows the path that it took and where it stands. */
  session?: SessionView;
  /** A state's slug, or `trigger:<id>`. */
  selected?: string;
  /** The states to pick out, by fading the rest. */
  marked?: readonly string[];
  onSelect(node: string): void;
}

export function GraphPane({ workflow, ...rest }: GraphProps & { workflow: UseQueryResult<WorkflowView> }): ReactNode {
  return (
    <section className="card pane graph-pane" aria-label={rest.title}>
      <Loaded query={workflow}>{(view) => <Graph workflow={view} {...rest} />}</Loaded>
    </section>
  );
}

function Graph({
  title,
  workflow,
  session,
  selected,
  marked,
  onSelect,
}: GraphProps & { workflow: WorkflowView }): ReactNode {
  const graph = useMemo(() => graphOf(workflow), [workflow]);
  const drawing = useMemo(() => layOut(graph), [graph]);
  const trail = session?.trail;
  const taken = useMemo(() => trail && pathTaken(graph, trail), [graph, trail]);
  const focus = [marked?.[0], selected, taken?.current, graph.nodes[0]?.id]
    .map((wanted) => drawing.nodes.find(({ id }) => id === wanted))
    .find(Boolean);
  return (
    <Viewport heading={<h2>{title}</h2>} noun="graph" size={drawing} focus={focus}>
      <GraphDrawing
        drawing={drawing}
        taken={taken}
        tone={session && sessionLook(session).tone}
        live={session?.status === "running" || session?.pending !== undefined}
        selected={selected}
        marked={marked}
        onSelect={onSelect}
      />
    </Viewport>
  );
}
