// Who in a workflow can call a guaranteed tool, going by the same surfaces that calls are judged by.
import { limits } from "../base/limits.js";
import type { Definition, Hook, State, ToolEntry } from "../spec/machine.js";
import { isTransition, type Route, reach, routesFrom, wayTo } from "../spec/routes.js";
import { delegateNamedBy } from "../spec/to-machine.js";
import { isBuiltIn } from "../spec/tool-names.js";
import { isBare } from "./guard.js";
import { withheldFrom } from "./hook-tools.js";
import type { Scope } from "./scope.js";
import { surfaceOf } from "./surface.js";

/** The steps of a way to break a guarantee, as they are printed. */
export type Steps = string[];

/** By tool, the shortest way to a call of it. */
type Calls = Map<string, Steps>;

/** What the workflow being proved shares with those below it. */
interface Proof {
  /** The runtime refuses a call back into it. A cycle further down reaches nothing that its first round did not. */
  root: string;
  tools: ReadonlySet<string>;
  essentialTools: readonly string[];
  /** By slug, depth and inherited denials. */
  children: Map<string, Calls>;
}

export class Callers {
  /** By tool, the states from which it can be called, and how. */
  readonly #byTool = new Map<string, Map<string, Steps>>();
  readonly #definition: Definition;
  readonly #proof: Proof;
  /** The bare denials of the workflows above this one. */
  readonly #inherited: ToolEntry[];
  readonly #depth: number;
  /** By script. The first step lacks its subject, which depends on where the hook is used. */
  readonly #hooks = new Map<string, Calls>();

  /** Of the definition's own guaranteed tools, unless `wanted` names others. */
  static of(definition: Definition, essentialTools: readonly string[], wanted?: readonly string[]): Callers {
    const { slug, guarantees } = definition.machine;
    const tools = new Set(wanted ?? guarantees.flatMap(({ tool }) => tool ?? []));
    return new Callers(definition, { root: slug, tools, essentialTools, children: new Map() }, [], 0);
  }

  private constructor(definition: Definition, proof: Proof, inherited: ToolEntry[], depth: number) {
    this.#definition = definition;
    this.#proof = proof;
    this.#inherited = inherited;
    this.#depth = depth;
    for (const state of definition.machine.states.values()) {
      for (const [tool, steps] of this.#callsIn(state)) {
        this.#byTool.set(tool, (this.#byTool.get(tool) ?? new Map()).set(state.slug, steps));
      }
    }
  }

  statesCalling(tool: string): ReadonlyMap<string, Steps> {
    return this.#byTool.get(tool) ?? new Map();
  }

  #callsIn(state: State): Calls {
    const calls: Calls = new Map();
    const add = (caller: string, found: Calls): void => {
      for (const [tool, [first, ...rest]] of found) keepShorter(calls, tool, [`${caller} ${first}`, ...rest]);
    };
    const addHooks = (owner: State | undefined, phase: "before" | "after"): void => {
      for (const hook of owner?.[phase] ?? []) {
        add(`hook: ${hook.script}, ${phase} '${owner?.slug}',`, this.#callsOfHook(hook, state));
      }
    };

    // No call runs in a human state, and its decision has landed before the next state's hooks run.
    const isHuman = state.type === "human";
    if (!isHuman) add(`${state.type}: '${state.slug}'`, this.#callsThrough(this.#surface(state, "state")));
    addHooks(state, "before");
    if (isHuman) return calls;
    // The `before` hook of the next state runs ahead of an advance, since it may refuse it.
    for (const { to } of routesFrom(state).filter(isTransition)) {
      addHooks(this.#definition.machine.states.get(to), "before");
    }
    addHooks(state, "after");
    return calls;
  }

  #callsOfHook(hook: Hook, state: State): Calls {
    let calls = this.#hooks.get(hook.script);
    if (!calls) {
      calls = this.#callsThrough(this.#surface(state, "hook"));
      for (const { tool } of withheldFrom(this.#definition, hook)) calls.delete(tool);
      this.#hooks.set(hook.script, calls);
    }
    return calls;
  }

  #callsThrough(surface: readonly string[]): Calls {
    const calls: Calls = new Map();
    for (const offered of surface) {
      const call = `can call '${offered}'`;
      if (this.#proof.tools.has(offered)) calls.set(offered, [call]);
      for (const [tool, steps] of this.#callsBelow(delegateNamedBy(offered)))
        keepShorter(calls, tool, [call, ...steps]);
    }
    return calls;
  }

  #callsBelow(slug: string | undefined): Calls | [] {
    const child = slug === undefined ? undefined : this.#definition.children.get(slug);
    if (!child || slug === this.#proof.root || this.#depth === limits.subWorkflowDepth) return [];
    const denials = [...this.#inherited, ...this.#definition.machine.tools.forbid.filter(isBare)];
    const key = JSON.stringify([slug, this.#depth, [...new Set(denials.map(({ tool }) => tool))].sort()]);
    const calls =
      this.#proof.children.get(key) ?? new Callers(child, this.#proof, denials, this.#depth + 1).#callsAsChild();
    this.#proof.children.set(key, calls);
    return calls;
  }

  #callsAsChild(): Calls {
    const { machine } = this.#definition;
    const reached = reach(machine, ({ trigger }) => trigger === undefined || trigger.id === "manual");
    const entry = `sub-workflow: '${machine.slug}' starts in '${machine.triggers.get("manual")?.entry}'`;
    const calls: Calls = new Map();
    for (const [tool, states] of this.#byTool) {
      const steps = shortestWay(reached, states);
      if (steps) calls.set(tool, [entry, ...steps.slice(1)]);
    }
    return calls;
  }

  /** On a host that has every guaranteed tool which the scope could be granted, whichever are there today. */
  #surface(state: State, role: Scope["role"]): readonly string[] {
    const { machine } = this.#definition;
    const { tools, essentialTools } = this.#proof;
    const listed = [...state.tools.allow, ...(machine.tools.allow ?? [])].map(({ tool }) => tool);
    const candidates = role === "hook" ? [...tools] : [...listed, ...essentialTools];
    const provided = candidates.filter((tool) => tools.has(tool) && !isBuiltIn(tool) && !delegateNamedBy(tool));
    return surfaceOf({
      machine,
      state,
      role,
      inherited: { tools: this.#inherited, skills: [], mounts: [] },
      host: {
        tools: new Map(provided.map((tool) => [tool, {}])),
        essentialTools,
        skills: new Set(),
        mounts: new Map(),
        rules: [],
      },
    });
  }
}

/** The shortest way over `reached` to one of the `goals`, followed by that goal's own steps. */
export function shortestWay(reached: ReadonlyMap<string, Route>, goals: ReadonlyMap<string, Steps>): Steps | undefined {
  const distances = new Map<string | undefined, number>();
  let best: { slug: string; rest: Steps; length: number } | undefined;
  for (const [slug, { from }] of reached) {
    const distance = (distances.get(from?.slug) ?? 0) + 1;
    if (best && distance >= best.length) break;
    distances.set(slug, distance);
    const rest = goals.get(slug);
    if (rest && (!best || distance + rest.length < best.length)) best = { slug, rest, length: distance + rest.length };
  }
  return best && [...wayTo(reached, best.slug).map(describeRoute), ...best.rest];
}

function keepShorter(calls: Calls, tool: string, steps: Steps): void {
  if (steps.length < (calls.get(tool)?.length ?? Number.POSITIVE_INFINITY)) calls.set(tool, steps);
}

function describeRoute({ kind, from, to, trigger }: Route): string {
  return from ? `${kind}: '${from.slug}' → '${to}'` : `trigger: '${trigger?.id}' starts in '${to}'`;
}
