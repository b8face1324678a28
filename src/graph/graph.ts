// A workflow's graph as plain JSON.
import { describeRule } from "../spec/describe-rule.js";
import { formatDuration } from "../spec/duration.js";
import type { Rule, State, StateType, Transition, Trigger } from "../spec/machine.js";

type StateOutline = Pick<State, "slug" | "type" | "title" | "summary" | "transitions" | "onError" | "timeout">;
type TriggerOutline = Pick<Trigger, "id" | "entry" | "description" | "schedule">;

/** A `Machine`, or a workflow as the HTTP API gives it. */
export interface WorkflowOutline {
  slug: string;
  title?: string;
  states: { values(): Iterable<StateOutline> };
  triggers: { values(): Iterable<TriggerOutline> };
  rules?: readonly Rule[];
}

export interface Graph {
  workflow: string;
  title?: string;
  nodes: GraphNode[];
  edges: GraphEdge[];
  /** Each as a sentence. They bind every state, and so belong to no node. Absent when there are none. */
  rules?: string[];
}

export interface GraphNode {
  /** A state's slug, or `trigger:<id>`. */
  id: string;
  /** A state's slug, or a trigger's id. */
  name: string;
  kind: StateType | "trigger";
  /** A state that has no transitions. */
  terminal: boolean;
  description?: string;
  /** A trigger's cron expression. */
  schedule?: string;
}

export interface GraphEdge {
  id: string;
  from: string;
  to: string;
  kind: "trigger" | "transition" | "on_error" | "timeout";
  type?: Transition["type"];
  /** What to write on the edge, if anything. */
  label?: string;
  description?: string;
}

export function graphOf(machine: WorkflowOutline): Graph {
  const triggers = [...machine.triggers.values()];
  const states = [...machine.states.values()];
  const edges = [...triggers.map(triggerEdge), ...states.flatMap(edgesFrom)];
  return {
    workflow: machine.slug,
    title: machine.title,
    nodes: [...triggers.map(triggerNode), ...states.map(stateNode)],
    edges: edges.map((edge, index) => ({ id: `e${index}`, ...edge })),
    ...(machine.rules?.length && { rules: machine.rules.map(describeRule) }),
  };
}

export function triggerNodeId(trigger: string): string {
  return `trigger:${trigger}`;
}

function triggerNode({ id, description, schedule }: TriggerOutline): GraphNode {
  return { id: triggerNodeId(id), name: id, kind: "trigger", terminal: false, description, schedule };
}

function stateNode({ slug, type, title, summary, transitions }: StateOutline): GraphNode {
  return { id: slug, name: slug, kind: type, terminal: transitions.length === 0, description: summary ?? title };
}

type Link = Omit<GraphEdge, "id">;

function triggerEdge({ id, entry }: TriggerOutline): Link {
  return { from: triggerNodeId(id), to: entry, kind: "trigger" };
}

function edgesFrom({ slug: from, transitions, onError, timeout }: StateOutline): Link[] {
  const edges = transitions.map(({ to, type, description }): Link => {
    // A description is worth its room only where it tells one way out from another.
    const label = type && type !== "none" ? type : transitions.length > 1 ? description : undefined;
    return { from, to, kind: "transition", type, label, description };
  });
  if (timeout) edges.push({ from, to: timeout.to, kind: "timeout", label: `after ${formatDuration(timeout.afterMs)}` });
  if (onError !== undefined) edges.push({ from, to: onError, kind: "on_error", label: "on error" });
  return edges;
}
