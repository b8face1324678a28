import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useMemo } from "react";
import { graphOf, layOut, pathTaken } from "../../src/graph/index.js";
import type { SessionView, WorkflowView } from "../../src/server/index.js";
import { STATUS_LOOKS } from "../ui/badge.js";
import { Loaded } from "../ui/feedback.js";
import { GraphDrawing } from "./graph-drawing.js";
import { Viewport } from "./viewport.js";

interface GraphProps {
  title: string;
  /** With one, the graph shows the path that it took and where it stands. */
  session?: SessionView;
  /** A state's slug, or `trigger:<id>`. */
  selected?: string;
  onSelect(node: string): void;
}

export function GraphPane({ workflow, ...rest }: GraphProps & { workflow: UseQueryResult<WorkflowView> }): ReactNode {
  return (
    <section className="card pane graph-pane" aria-label={rest.title}>
      <Loaded query={workflow}>{(view) => <Graph workflow={view} {...rest} />}</Loaded>
    </section>
  );
}

function Graph({ title, workflow, session, selected, onSelect }: GraphProps & { workflow: WorkflowView }): ReactNode {
  const graph = useMemo(() => graphOf(workflow), [workflow]);
  const drawing = useMemo(() => layOut(graph), [graph]);
  const trail = session?.trail;
  const taken = useMemo(() => trail && pathTaken(graph, trail), [graph, trail]);
  const focus = drawing.nodes.find(({ id }) => id === taken?.current);
  return (
    <Viewport title={title} size={drawing} focus={focus}>
      <GraphDrawing
        drawing={drawing}
        taken={taken}
        tone={session && STATUS_LOOKS[session.status].tone}
        live={session?.status === "running" || session?.pending !== undefined}
        selected={selected}
        onSelect={onSelect}
      />
    </Viewport>
  );
}
