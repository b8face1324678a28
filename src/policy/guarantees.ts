// Proves each guarantee by looking for a way to break it, over the same surfaces that calls are judged by.
import { describeGuarantee } from "../spec/check-guarantees.js";
import type { Report } from "../spec/diagnostics.js";
import type { Definition, Hook, Milestone, State, ToolEntry } from "../spec/machine.js";
import { isTransition, type Route, reach, routesFrom, wayTo } from "../spec/routes.js";
import { delegateNamedBy } from "../spec/to-machine.js";
import { CONTROL_TOOLS, DEFAULT_TOOLS } from "../spec/tool-names.js";
import { isBare } from "./guard.js";
import type { HostPolicy, Scope } from "./scope.js";
import { surfaceOf } from "./surface.js";

/** The steps of a way to break a guarantee, as they are printed. */
type Steps = string[];

export function proveGuarantees(definition: Definition, essentialTools: readonly string[], report: Report): void {
  const { machine } = definition;
  if (machine.guarantees.length === 0) return;
  const callers = new Callers(definition, hostWith(definition, essentialTools), []);
  for (const [index, guarantee] of machine.guarantees.entries()) {
    const { tool, state = "" } = guarantee;
    const breaches = guarantee.after.map((milestone) => {
      const early = reach(machine, (route) => !passes(route, milestone));
      if (tool !== undefined) return callers.firstCall(tool, early);
      return early.has(state) ? wayTo(early, state).map(describeRoute) : undefined;
    });
    const [shortest] = breaches.filter((steps) => steps !== undefined).sort((a, b) => a.length - b.length);
    if (!shortest) continue;
    const steps = shortest.map((step, number) => `\n  ${number + 1}. ${step}`).join("");
    const message = `The guarantee that ${describeGuarantee(guarantee)} does not hold. Close this way round it:${steps}`;
    report("error", ["guarantees", index], message);
  }
}

/**
 * A hook may call any tool, so the proof could allow none ahead of a gate. It reads the hook's source instead, and
 * these denials make that sound: a hook is refused each guaranteed tool that its source does not name.
 */
export function withheldFrom(definition: Definition, hook: Hook): ToolEntry[] {
  const source = definition.scripts.get(hook.script) ?? "";
  return definition.machine.guarantees.flatMap(({ tool }, index) =>
    tool === undefined || mayName(source, tool) ? [] : { tool, field: `guarantees.${index}` },
  );
}

/** Whether the source spells the tool's name, in any letter case, or picks a tool by a computed name. */
function mayName(source: string, tool: string): boolean {
  const letters = (text: string): string => text.toLowerCase().replace(/[_.-]/g, "");
  const isSpelled = (source.match(/[\w-]+/g) ?? []).some((word) => letters(word) === letters(tool));
  return (
    isSpelled ||
    /\btools\s*(\?\.)?\[(?!\s*(["'])[\w-]+\2\s*\])/.test(source) ||
    (tool.includes(".") && source.includes(tool))
  );
}

/** Who in one workflow can call a tool, directly or through sub-workflows. */
class Callers {
  readonly #definition: Definition;
  readonly #host: HostPolicy;
  /** The bare denials of the workflows above this one. */
  readonly #inherited: ToolEntry[];
  /** This workflow and those above it. The runtime refuses a call of any of them. */
  readonly #running: string[];
  readonly #surfaces = new Map<State | "hook", readonly string[]>();
  readonly #children = new Map<string, Callers>();
  readonly #delegated = new Map<string, Steps | undefined>();

  constructor(definition: Definition, host: HostPolicy, inherited: ToolEntry[], above: string[] = []) {
    this.#definition = definition;
    this.#host = host;
    this.#inherited = inherited;
    this.#running = [...above, definition.machine.slug];
  }

  /** The shortest way to a call of `tool` by a session that stands in one of the `reached` states. */
  firstCall(tool: string, reached: ReadonlyMap<string, Route>): Steps | undefined {
    for (const slug of reached.keys()) {
      const state = this.#definition.machine.states.get(slug);
      const call = state && this.#callIn(state, tool);
      if (call) return [...wayTo(reached, slug).map(describeRoute), ...call];
    }
    return undefined;
  }

  #callIn(state: State, tool: string): Steps | undefined {
    // No call runs in a human state, and its decision has landed before the next state's hooks run.
    const isHuman = state.type === "human";
    const own = isHuman
      ? undefined
      : this.#callThrough(this.#surface(state, "state"), tool, `${state.type}: '${state.slug}'`);
    if (own) return own;

    // The `before` hook of the next state runs ahead of an advance, since it may refuse it.
    const next = isHuman ? [] : routesFrom(state).filter(isTransition);
    const entered = [state, ...next.flatMap(({ to }) => this.#definition.machine.states.get(to) ?? [])];
    const hooks = entered.flatMap(({ slug, before }) => before.map((hook) => ({ hook, place: `before '${slug}'` })));
    if (!isHuman) hooks.push(...state.after.map((hook) => ({ hook, place: `after '${state.slug}'` })));
    for (const { hook, place } of hooks) {
      if (withheldFrom(this.#definition, hook).some((denial) => denial.tool === tool)) continue;
      const call = this.#callThrough(this.#surface(state, "hook"), tool, `hook: ${hook.script}, ${place},`);
      if (call) return call;
    }
    return undefined;
  }

  #callThrough(surface: readonly string[], tool: string, caller: string): Steps | undefined {
    if (surface.includes(tool)) return [`${caller} can call '${tool}'`];
    for (const offered of surface) {
      const below = this.#callBelow(delegateNamedBy(offered), tool);
      if (below) return [`${caller} can call '${offered}'`, ...below];
    }
    return undefined;
  }

  #callBelow(slug: string | undefined, tool: string): Steps | undefined {
    const child = slug === undefined ? undefined : this.#definition.children.get(slug);
    if (slug === undefined || !child || this.#running.includes(slug)) return undefined;
    const key = `${slug} ${tool}`;
    if (!this.#delegated.has(key)) {
      const denials = [...this.#inherited, ...this.#definition.machine.tools.forbid.filter(isBare)];
      const callers = this.#children.get(slug) ?? new Callers(child, this.#host, denials, this.#running);
      this.#children.set(slug, callers);
      const reached = reach(child.machine, ({ trigger }) => trigger === undefined || trigger.id === "manual");
      const [, ...steps] = callers.firstCall(tool, reached) ?? [];
      const entry = `sub-workflow: '${slug}' starts in '${child.machine.triggers.get("manual")?.entry}'`;
      this.#delegated.set(key, steps.length > 0 ? [entry, ...steps] : undefined);
    }
    return this.#delegated.get(key);
  }

  #surface(state: State, role: Scope["role"]): readonly string[] {
    const key = role === "hook" ? role : state;
    const inherited = { tools: this.#inherited, skills: [], mounts: [] };
    const surface =
      this.#surfaces.get(key) ??
      surfaceOf({ machine: this.#definition.machine, state, role, inherited, host: this.#host });
    this.#surfaces.set(key, surface);
    return surface;
  }
}

/** A host that provides every guaranteed tool, so that the proof does not depend on which are there today. */
function hostWith({ machine }: Definition, essentialTools: readonly string[]): HostPolicy {
  const isBuiltIn = (tool: string): boolean =>
    DEFAULT_TOOLS.includes(tool) || CONTROL_TOOLS.has(tool) || delegateNamedBy(tool) !== undefined;
  const tools = machine.guarantees.flatMap(({ tool }) => (tool === undefined || isBuiltIn(tool) ? [] : tool));
  return {
    tools: new Map(tools.map((tool) => [tool, {}])),
    essentialTools,
    skills: new Set(),
    mounts: new Map(),
    rules: [],
  };
}

function passes(route: Route, { state, to = route.to }: Milestone): boolean {
  return route.from?.slug === state && route.to === to && isTransition(route);
}

function describeRoute({ kind, from, to, trigger }: Route): string {
  return from ? `${kind}: '${from.slug}' → '${to}'` : `trigger: '${trigger?.id}' starts in '${to}'`;
}
