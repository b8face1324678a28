// Warnings about the graph as a whole. They assume that every edge leads to a state.
import { listingsOf } from "./check-lists.js";
import type { Report } from "./diagnostics.js";
import type { Machine, State, ToolEntry } from "./machine.js";
import { isTransition, type Route, reach, routesFrom } from "./routes.js";
import { variablesReadBy } from "./to-machine.js";
import { DEFAULT_TOOLS } from "./tool-names.js";

type Predecessors = ReadonlyMap<string, State[]>;

export function checkGraph(machine: Machine, report: Report): void {
  const reached = reach(machine);
  const predecessors = new Map<string, State[]>(Array.from(machine.states.keys(), (slug) => [slug, []]));
  for (const state of machine.states.values()) {
    for (const { to } of state.transitions) predecessors.get(to)?.push(state);
    if (reached.has(state.slug)) continue;
    report(
      "warning",
      ["states", state.slug],
      `Nothing leads to '${state.slug}'. Add an edge or a trigger, or remove it.`,
    );
  }
  warnOfEndlessCode(machine, predecessors, report);
  warnOfErrorShortcuts(machine, predecessors, report);
  warnOfWeakGuards(machine, report);
}

/** The states, and all that lead to them, looking further back only past those that `isPassable`. */
function upstreamOf(states: State[], predecessors: Predecessors, isPassable: (state: State) => boolean): Set<State> {
  const found = new Set(states);
  for (const state of found) {
    if (isPassable(state)) for (const before of predecessors.get(state.slug) ?? []) found.add(before);
  }
  return found;
}

function warnOfEndlessCode(machine: Machine, predecessors: Predecessors, report: Report): void {
  const states = [...machine.states.values()];
  const exits = states.filter(({ type, transitions }) => type !== "code" || transitions.length === 0);
  const escaping = upstreamOf(exits, predecessors, () => true);
  for (const { slug } of states.filter((state) => !escaping.has(state))) {
    report(
      "warning",
      ["states", slug],
      `From '${slug}', code states form a cycle with no way out. Add an edge out of it.`,
    );
  }
}

function warnOfErrorShortcuts(machine: Machine, predecessors: Predecessors, report: Report): void {
  const entries = new Set(Array.from(machine.triggers.values(), ({ entry }) => entry));
  const cache = new Map<State, Set<State | "trigger">>();
  /** What stands last before a state: the gates, or a trigger, from which agents alone can walk to it. */
  function lastGates(state: State): Set<State | "trigger"> {
    let gates = cache.get(state);
    if (!gates) {
      const before = [...upstreamOf(predecessors.get(state.slug) ?? [], predecessors, ({ type }) => type === "agent")];
      gates = new Set(before.filter(({ type }) => type !== "agent"));
      if (entries.has(state.slug) || before.some(({ slug, type }) => type === "agent" && entries.has(slug))) {
        gates.add("trigger");
      }
      cache.set(state, gates);
    }
    return gates;
  }

  const handlers = new Map<State, boolean>();
  for (const state of machine.states.values()) {
    const target = machine.states.get(state.onError ?? "");
    const gates = target && lastGates(target);
    if (!gates || gates.size === 0 || gates.has("trigger")) continue;
    if ([...lastGates(state)].every((gate) => gates.has(gate))) continue;
    if (!handlers.has(target)) handlers.set(target, onlyHandlesErrors(machine, target, predecessors));
    if (handlers.get(target)) continue;
    const [gate] = gates as Set<State>;
    report(
      "warning",
      ["states", state.slug, "on_error"],
      `'${target.slug}' is otherwise reached only through a gate, such as the ${gate?.type} state '${gate?.slug}'. ` +
        "A model can cause a failure, and so go round it. Route failures to a state of their own.",
    );
  }
}

/** Whether the graph marks a state as the place for failures, and no tool is to be gained by getting there. */
function onlyHandlesErrors(machine: Machine, target: State, predecessors: Predecessors): boolean {
  const before = predecessors.get(target.slug) ?? [];
  const edges = before.flatMap(({ transitions }) => transitions.filter(({ to }) => to === target.slug));
  const failing = [...machine.states.values()].filter(({ onError }) => onError === target.slug);
  const isMarked =
    failing.length > 1 ||
    failing.some((state) => before.includes(state)) ||
    edges.some(({ type }) => type === "reject");
  if (!isMarked || edges.some(({ type }) => type === "approve")) return false;

  const onward = new Set([target]);
  for (const state of onward) {
    if (state.type === "human") continue;
    if (state.tools.allow.some(({ tool }) => !DEFAULT_TOOLS.includes(tool))) return false;
    for (const next of routesFrom(state).flatMap(({ to }) => machine.states.get(to) ?? [])) onward.add(next);
  }
  return true;
}

function warnOfWeakGuards(machine: Machine, report: Report): void {
  const exposure = new Map<string, { unset: Map<string, Route>; unlocked: Map<string, Route> }>();
  for (const name of machine.guardedVariables) {
    const isSeeded = ({ trigger }: Route): boolean => trigger?.requires.some((entry) => entry.name === name) ?? false;
    const isLocked = (route: Route): boolean =>
      isSeeded(route) && name !== "title" && !route.trigger?.returns.some((entry) => entry.name === name);
    const isRequired = (route: Route): boolean =>
      isTransition(route) && route.kind !== "human" && (route.from?.requires.includes(name) ?? false);
    exposure.set(name, {
      unset: reach(machine, (route) => !isSeeded(route) && !isRequired(route)),
      unlocked: reach(machine, (route) => !isLocked(route)),
    });
  }

  const rules = machine.rules.map((entry) => ({ entry, state: undefined }));
  const byField = new Map([...listingsOf(machine, "tools"), ...rules].map((listed) => [listed.entry.field, listed]));
  for (const [field, { entry, state }] of byField) {
    const path = field.split(".");
    const states = state ? [state] : [...machine.states.values()];
    for (const name of variablesReadBy(entry).filter((name) => name !== "trigger")) {
      const { unset, unlocked } = exposure.get(name) ?? {};
      const early = states.find(({ slug, type }) => type !== "human" && unset?.has(slug));
      const loose = states.find((each) => unlocked?.has(each.slug) && canRewrite(machine, each, name));
      if (early) {
        const remedy = "List it in the 'requires' of each trigger, or of a state on the way there.";
        report("warning", path, `Nothing guarantees that '${name}' is set in '${early.slug}'. ${remedy}`);
      } else if (loose && !("tool" in entry && isFrozenFor(machine, entry.tool, unset))) {
        const remedy = "List it in an earlier state's 'locks', or have the trigger require it.";
        report(
          "warning",
          path,
          `The model can rewrite '${name}' in '${loose.slug}', and so move this guard. ${remedy}`,
        );
      }
    }
  }
}

/** A variable that is set by the time that a person decides is one of the facts, and frozen until the approved call. */
function isFrozenFor({ guarantees, states }: Machine, tool: string, unset: Map<string, Route> | undefined): boolean {
  const milestones = guarantees.flatMap((guarantee) => (guarantee.tool === tool ? guarantee.after : []));
  return milestones.some(({ state }) => states.get(state)?.type === "human" && !unset?.has(state));
}

function canRewrite(machine: Machine, state: State, name: string): boolean {
  const forbidsWrites = ({ tool, args }: ToolEntry): boolean => tool === "archmax_set_variables" && !args;
  return (
    (state.type === "agent" || state.type === "grader") &&
    (machine.variableOwners.get(name) ?? state.slug) === state.slug &&
    !machine.inputOnlyVariables.has(name) &&
    ![...machine.tools.forbid, ...state.tools.forbid].some(forbidsWrites)
  );
}
