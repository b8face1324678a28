// Proves all of a workflow's guarantees in one walk of its graph, and finds the shortest way round each that fails.
import { describeGuarantee } from "../spec/check-guarantees.js";
import type { Report } from "../spec/diagnostics.js";
import type { Definition, Machine, Milestone } from "../spec/machine.js";
import { isTransition, type Route, reach, routesFrom } from "../spec/routes.js";
import { Callers, type Steps, shortestWay } from "./callers.js";

export function proveGuarantees(definition: Definition, essentialTools: readonly string[], report: Report): void {
  const { machine } = definition;
  if (machine.guarantees.length === 0) return;
  const callers = Callers.of(definition, essentialTools);
  const milestones = new Milestones(machine);
  for (const [index, guarantee] of machine.guarantees.entries()) {
    const { tool, state = "", after } = guarantee;
    const goals = tool === undefined ? new Map<string, Steps>([[state, []]]) : callers.statesCalling(tool);
    const breaches = milestones
      .avoidable(after, goals.keys())
      .map((milestone) => shortestWay(milestones.reachWithout(milestone), goals) ?? []);
    const [shortest] = breaches.sort((a, b) => a.length - b.length);
    if (!shortest) continue;
    const steps = shortest.map((step, number) => `\n  ${number + 1}. ${step}`).join("");
    const message = `The guarantee that ${describeGuarantee(guarantee)} does not hold. Close this way round it:${steps}`;
    report("error", ["guarantees", index], message);
  }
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
        const gained = isTransition(route) ? this.#bit({ state: slug }) | this.#bit({ state: slug, to: route.to }) : 0n;
        arrive(route.to, passed | gained);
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

function passes(route: Route, { state, to = route.to }: Milestone): boolean {
  return route.from?.slug === state && route.to === to && isTransition(route);
}
