// A rule has no name, so its counters go by its `args`. The store remembers each version of a workflow's filters, which
// lets a rule whose `args` were edited go on with the counts that it had.
import type { Limit, Machine, Rule } from "../../spec/machine.js";
import type { ValueStore } from "../../store/port.js";
import { type CounterNames, filterOf } from "./tally.js";

const SPACE = "limits";

/** The filters of the limits that count the same thing, in order, and the counters of each. The first is added to. */
interface Version {
  filters: string[];
  names: Record<string, string[]>;
}

const known = new WeakMap<ValueStore, WeakMap<Machine, CounterNames>>();

/** A version's names never change, so processes may run two versions side by side. */
export async function counterNames(values: ValueStore, machine: Machine): Promise<CounterNames> {
  const cache = known.get(values) ?? new WeakMap<Machine, CounterNames>();
  known.set(values, cache);
  const names = cache.get(machine) ?? (await register(values, machine));
  cache.set(machine, names);
  return names;
}

async function register(values: ValueStore, machine: Machine): Promise<CounterNames> {
  const stored = await values.get(SPACE, machine.slug);
  const history: Record<string, Version[]> = JSON.parse(stored ?? "{}");
  const current = new Map<string, Version>();
  for (const [subject, filters] of filtersBySubject(machine)) {
    const versions = history[subject] ?? [];
    const seen = versions.find((each) => each.filters.toSorted().join() === filters.toSorted().join());
    const version = seen ?? { filters, names: namesAfter(versions, filters) };
    if (!seen) history[subject] = [...versions, version];
    current.set(subject, version);
  }
  const updated = JSON.stringify(history);
  if (updated !== stored && !(await values.swap(SPACE, machine.slug, stored, updated)))
    return register(values, machine);
  return (rule, limit, tool, measure) => current.get(subjectOf(limit, tool, measure))?.names[filterOf(rule)];
}

function subjectOf({ per }: Limit, tool: string, measure: string): string {
  return JSON.stringify([tool, measure, per.toSorted()]);
}

function filtersBySubject({ rules }: Machine): Map<string, string[]> {
  const filters = new Map<string, string[]>();
  const subjectsOf = ({ limit, tools }: Rule): string[] => {
    if (!limit) return [];
    const measures = [...(limit.calls === undefined ? [] : [""]), ...Object.keys(limit.sum)];
    return tools.flatMap((tool) => measures.map((measure) => subjectOf(limit, tool, measure)));
  };
  for (const rule of rules) {
    for (const subject of subjectsOf(rule)) filters.set(subject, [...(filters.get(subject) ?? []), filterOf(rule)]);
  }
  return filters;
}

/** New filters take the places of those that have gone, in order. Where that cannot be told, each counts them all. */
function namesAfter(versions: readonly Version[], filters: string[]): Version["names"] {
  const last = versions.at(-1);
  if (!last) return Object.fromEntries(filters.map((filter) => [filter, [filter]]));
  const uses = (list: string[], filter: string): number => list.filter((each) => each === filter).length;
  const added = [...new Set(filters)].filter((filter) => !last.filters.includes(filter));
  const gone = [...new Set(last.filters)].filter((filter) => uses(filters, filter) < uses(last.filters, filter));
  const namesOf = (sources: string[]): string[] => [...new Set(sources.flatMap((each) => last.names[each] ?? []))];

  // A counter that two rules inherit is added to by neither, or a call under both would count twice.
  const follow = (filter: string): string[] => {
    const fresh = `${filter} ${versions.length}`;
    if (!added.includes(filter))
      return [...(gone.includes(filter) && added.length > 0 ? [fresh] : []), ...namesOf([filter])];
    const former = added.length === gone.length ? gone[added.indexOf(filter)] : undefined;
    if (former === undefined) return [fresh, ...namesOf(gone)];
    return [...(filters.includes(former) ? [fresh] : []), ...namesOf([former])];
  };
  return Object.fromEntries(filters.map((filter) => [filter, follow(filter)]));
}
