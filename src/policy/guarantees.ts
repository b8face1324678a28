// Proves all of a workflow's guarantees in one walk of its graph, and finds the shortest way round each that fails.
import { describeGuarantee } from "../spec/check-guarantees.js";
import type { Report } from "../spec/diagnostics.js";
import type { Definition, Machine, Milestone } from "../spec/machine.js";
import { isTransition, meets, type Route, reach, routesFrom } from "../spec/routes.js";
import { Callers, type Steps, shortestWay } from "./callers.js";

export function proveGuarantees(definition: Definition, essentialTools: readonly string[], report: Report): void {
  const { machine } = definition;
  if (machine.guarantees.length === 0) return;
  const callers = Callers.of(definition, essentialTools);
  const milestones = new Milestones(machine);
  for (const [index, guarantee] of machine.guarantees.entries()) {
    const { tool, state = "", after } = guarantee;
    const goals = tool === undefined ? new Map<string, Steps>([[state, []]]) : callers.statesCalling(tool);
    const avoidable = milestones.avoidable(after, goals.keys());
    const breaches = avoidable.map((milestone) => shortestWay(milestones.reachWithout(milestone), goals) ?? []);
    const [shortest] = breaches.sort((a, b) => a.length - b.length);
    if (!shortest) continue;
    const steps = shortest.map((step, number) => `\n  ${number + 1}. ${step}`).join("");
    const problem = `The guarantee that ${describeGuarantee(guarantee)} does not hold.`;
    const hints = avoidable.flatMap((milestone) => hintOnEdges(machine, milestone));
    report("error", ["guarantees", index], [problem, ...hints, `Close this way round it:${steps}`].join(" "));
  }
}

/** Says so where a bare milestone leaves out some of its state's edges. */
function hintOnEdges({ states }: Machine, milestone: Milestone): string[] {
  const state = states.get(milestone.state);
  const left = milestone.to === undefined && state?.transitions.find(({ to }) => !meets(milestone, state, to));
  if (!left) return [];
  const named = `{ state: ${milestone.state}, to: ${left.to} }`;
  return [`Only an approval at '${milestone.state}' counts, unless 'after' names another edge, as ${named} does.`];
}

const leading = new WeakMap<Definition, { callers: Callers; states: Map<string, Set<string>> }>();

/** The states from which a call of a guaranteed tool can be reached without coming to `gate` again. */
export function statesLeadingTo(
  definition: Definition,
  essentialTools: readonly string[],
  tool: string,
  gate: string,
): ReadonlySet<string> {
  const known = leading.get(definition) ?? {
    callers: Callers.of(definition, essentialTools),
    states: new Map<string, Set<string>>(),
  };
  leading.set(definition, known);
  const key = `${gate} ${tool}`;
  const cached = known.states.get(key);
  if (cached) return cached;

  const sources = new Map<string, string[]>(Array.from(definition.machine.states.keys(), (slug) => [slug, []]));
  for (const state of definition.machine.states.values()) {
    if (state.slug !== gate) for (const { to } of routesFrom(state)) sources.get(to)?.push(state.slug);
  }
  const found = new Set(known.callers.statesCalling(tool).keys());
  for (const slug of found) for (const source of sources.get(slug) ?? []) found.add(source);
  known.states.set(key, found);
  return found;
}

/** Which milestones lie on every way to each state. A set of them is an integer with one bit for each. */
class Milestones {
  readonly #machine: Machine;
  readonly #bits = new Map<string, bigint>();
  /** By reachable state. */
  readonly #passed = new Map<string, bigint>();

  constructor(machine: Machine) {
    this.#machine = machine;
    for (const key of new Set(machine.guarantees.flatMap(({ after }) => after.map(keyOf)))) {
      this.#bits.set(key, 1n << BigInt(this.#bits.size));
    }

    // A state's set only shrinks, and each time that it does the state is looked at again.
    const waiting = new Set<string>();
    const arrive = (slug: string, passed: bigint): void => {
      const before = this.#passed.get(slug);
      const common = passed & (before ?? passed);
      if (common === before) return;
      this.#passed.set(slug, common);
      waiting.add(slug);
    };
    for (const { entry } of machine.triggers.values()) arrive(entry, 0n);
    for (const slug of waiting) {
      waiting.delete(slug);
      const state = machine.states.get(slug);
      const passed = this.#passed.get(slug) ?? 0n;
      for (const route of state ? routesFrom(state) : []) {
        const gained = [{ state: slug }, { state: slug, to: route.to }].filter((each) => passes(route, each));
        arrive(
          route.to,
          gained.reduce((bits, each) => bits | this.#bit(each), passed),
        );
      }
    }
  }

  /** Those of `milestones` that some way to one of the states leaves out. */
  avoidable(milestones: readonly Milestone[], slugs: Iterable<string>): Milestone[] {
    let common = -1n;
    for (const slug of slugs) common &= this.#passed.get(slug) ?? -1n;
    return milestones.filter((milestone) => (common & this.#bit(milestone)) === 0n);
  }

  reachWithout(milestone: Milestone): Map<string, Route> {
    return reach(this.#machine, (route) => !passes(route, milestone));
  }

  #bit(milestone: Milestone): bigint {
    return this.#bits.get(keyOf(milestone)) ?? 0n;
  }
}

function keyOf({ state, to = "" }: Milestone): string {
  return `${state} ${to}`;
}

function passes(route: Route, milestone: Milestone): boolean {
  return route.from?.slug === milestone.state && isTransition(route) && meets(milestone, route.from, route.to);
}
