// From each tool to everything in a workflow that can call it: states, their hooks, and the children that those start.
import { limits } from "../base/limits.js";
import { isBare } from "../policy/guard.js";
import { namesIn } from "../policy/hook-tools.js";
import type { Scope } from "../policy/scope.js";
import { surfaceOf } from "../policy/surface.js";
import type { Definition, State, ToolEntry } from "../spec/machine.js";
import { reach } from "../spec/routes.js";
import { delegateNamedBy } from "../spec/to-machine.js";
import { CONTROL_TOOLS, isBuiltIn } from "../spec/tool-names.js";

export interface ToolCaller {
  state: string;
  /** Set when it is this hook of the state that calls. A hook counts if its source names the tool, or computes a name. */
  hook?: { phase: "before" | "after"; script: string };
  /** Set when the call is made in, or below, these states of a sub-workflow. */
  child?: { workflow: string; states: string[] };
}

export type ToolCallers = Map<string, ToolCaller[]>;

/** The controls are left out, since every state has them. */
export function toolCallersOf(root: Definition, host: Scope["host"]): ToolCallers {
  const known = new Map<string, ToolCallers>();

  function callersIn(definition: Definition, denials: ToolEntry[], depth: number): ToolCallers {
    const { machine, scripts, children } = definition;
    const inherited = { tools: denials, skills: [], mounts: [] };
    const offered = (state: State, role: Scope["role"]): readonly string[] =>
      surfaceOf({ machine, state, role, inherited, host }).filter((tool) => !CONTROL_TOOLS.has(tool));
    const callers: ToolCallers = new Map();
    const add = (tool: string, caller: ToolCaller): void => {
      if (!callers.get(tool)?.push(caller)) callers.set(tool, [caller]);
    };

    function addCalls(tools: readonly string[], caller: ToolCaller): void {
      for (const tool of tools) {
        add(tool, caller);
        const child = children.get(delegateNamedBy(tool) ?? "");
        if (!child || child.machine.slug === root.machine.slug || depth === limits.subWorkflowDepth) continue;
        for (const [below, found] of callersBelow(
          child,
          [...denials, ...machine.tools.forbid.filter(isBare)],
          depth + 1,
        )) {
          const states = [...new Set(found.map(({ state }) => state))];
          // A child's files are its own.
          if (!isBuiltIn(below)) add(below, { ...caller, child: { workflow: child.machine.slug, states } });
        }
      }
    }

    const asChild = depth > 0 && reach(machine, ({ trigger }) => trigger === undefined || trigger.id === "manual");
    for (const state of machine.states.values()) {
      if (asChild && !asChild.has(state.slug)) continue;
      if (state.type !== "human") addCalls(offered(state, "state"), { state: state.slug });
      for (const phase of ["before", "after"] as const) {
        for (const { script } of state[phase]) {
          const named = offered(state, "hook").filter(namesIn(scripts.get(script) ?? ""));
          addCalls(named, { state: state.slug, hook: { phase, script } });
        }
      }
    }
    return callers;
  }

  function callersBelow(child: Definition, denials: ToolEntry[], depth: number): ToolCallers {
    const key = JSON.stringify([child.machine.slug, depth, [...new Set(denials.map(({ tool }) => tool))].sort()]);
    const callers = known.get(key) ?? callersIn(child, denials, depth);
    known.set(key, callers);
    return callers;
  }

  return callersIn(root, [], 0);
}
