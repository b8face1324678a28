// The ways that a session can get from one state to another.
import type { Machine, Milestone, State, Transition, Trigger } from "./machine.js";

export interface Route {
  /** Absent on a trigger's way in. */
  from?: State;
  to: string;
  /** As the trail names it. A transition has the type of the state that it leaves. */
  kind: "trigger" | State["type"] | "on_error" | "timeout";
  trigger?: Trigger;
}

export function isTransition(route: Route): boolean {
  return route.kind === route.from?.type;
}

export function isRefusal({ type }: Transition): boolean {
  return type === "reject" || type === "refine";
}

/**
 * Whether leaving the milestone's state for `to` passes it. Of a human state's edges, a bare milestone means the one
 * that approves if there is one, and never one that refuses. A decision names only a target, so neither may share it.
 */
export function meets(milestone: Milestone, { type, transitions }: State, to: string): boolean {
  if (milestone.to !== undefined) return milestone.to === to;
  if (type !== "human") return true;
  const approving = transitions.find((edge) => edge.type === "approve");
  return (approving?.to ?? to) === to && !transitions.some((edge) => edge.to === to && isRefusal(edge));
}

export function routesFrom(from: State): Route[] {
  const routes: Route[] = from.transitions.map(({ to }) => ({ from, to, kind: from.type }));
  if (from.timeout) routes.push({ from, to: from.timeout.to, kind: "timeout" });
  if (from.onError) routes.push({ from, to: from.onError, kind: "on_error" });
  return routes;
}

/**
 * Each state that can be reached over routes that pass `isOpen`, nearest first, with the last route of a shortest way
 * there. A reset or a follow-up adds nothing: it stays where it is, or starts again at a trigger's entry.
 */
export function reach(machine: Machine, isOpen: (route: Route) => boolean = () => true): Map<string, Route> {
  const reached = new Map<string, Route>();
  const routes = Array.from(
    machine.triggers.values(),
    (trigger): Route => ({ to: trigger.entry, kind: "trigger", trigger }),
  );
  for (const route of routes) {
    const state = machine.states.get(route.to);
    if (!state || reached.has(route.to) || !isOpen(route)) continue;
    reached.set(route.to, route);
    for (const onward of routesFrom(state)) routes.push(onward);
  }
  return reached;
}

export function wayTo(reached: ReadonlyMap<string, Route>, slug: string): Route[] {
  const way: Route[] = [];
  for (let route = reached.get(slug); route; route = route.from && reached.get(route.from.slug)) way.push(route);
  return way.reverse();
}
