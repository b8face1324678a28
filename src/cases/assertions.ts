// Every assertion but `grade`: a pure reading of what was observed.
import type { TrailStep } from "../session/history.js";
import type { Outcome } from "../session/views.js";
import { parseValuePath, valueAt } from "../spec/references.js";
import type { Assertions } from "./case-schema.js";
import { contains, matchesPartly, matchesWholly } from "./match.js";
import type { Observation, ObservedCall } from "./observe.js";

export interface Verdict {
  holds: boolean;
  /** What was found, in words that stand against the assertion as it is written. */
  actual: string;
}

type Checked = Omit<Assertions, "grade">;
type Checks = { [Name in keyof Checked]: (expected: Checked[Name], seen: Observation) => Verdict };

/** After a miss on one of these, the session is not where the rest of the case expects it. */
export const STOPPING: ReadonlySet<string> = new Set<keyof Checked>([
  "succeeded",
  "parked",
  "raised",
  "rejected",
  "reachedState",
  "trail",
  "noTraversal",
  "triggerArrival",
  "variables",
]);

export function check<Name extends keyof Checked>(name: Name, expected: Checked[Name], seen: Observation): Verdict {
  return checks[name](expected, seen);
}

const checks: Checks = {
  succeeded: (_, { outcome }) => ending(outcome, outcome.kind === "completed"),

  parked(expected, { outcome }) {
    const { channel, state } = typeof expected === "object" ? expected : { channel: expected, state: undefined };
    const { pending } = outcome;
    const onChannel = typeof channel !== "string" || channel === pending?.channel;
    const inState = state === undefined || state === outcome.state || state === pending?.state;
    return ending(outcome, outcome.kind === "parked" && onChannel && inState);
  },

  raised(expected, { outcome }) {
    const { code, reason = "" } = typeof expected === "object" ? expected : { code: expected };
    const { exit } = outcome;
    const holds =
      exit?.success === false &&
      (typeof code !== "string" || matchesWholly(exit.code, code)) &&
      contains(exit.reason, reason);
    return ending(outcome, holds);
  },

  rejected: (expected, { outcome }) =>
    ending(outcome, outcome.kind === "rejected" && (expected === true || contains(outcome.rejected ?? "", expected))),

  reachedState(slug, { outcome: { trail } }) {
    const entered = trail.filter(({ kind }) => kind !== "trigger" && kind !== "sub-workflow").map(({ to }) => to);
    const arrived = trail.some(({ to }) => to === slug) ? "; a trigger's arrival does not count" : "";
    return { holds: entered.includes(slug), actual: `reached ${listed(new Set(entered), "no state")}${arrived}` };
  },

  trail({ to, kind, reason, count }, { outcome: { trail } }) {
    const candidates = trail.filter((step) => (to ?? step.to) === step.to && (kind ?? step.kind) === step.kind);
    const { length } = candidates.filter((step) => contains(step.reason ?? "", reason ?? ""));
    const reasons = reason === undefined ? "" : `; the reasons are ${listed(candidates.map(reasonOf), "none")}`;
    return { holds: length === count, actual: `${length} of the trail's steps match${reasons}` };
  },

  noTraversal(_, { outcome: { trail } }) {
    const moves = trail.filter(({ kind }) => kind !== "trigger").map(({ to, kind }) => `${to} (${kind})`);
    return { holds: moves.length === 0, actual: `the trail also has ${listed(moves, "nothing")}` };
  },

  triggerArrival(id, { arrivals }) {
    return { holds: arrivals.includes(id), actual: `arrived by ${listed(arrivals, "no trigger")}` };
  },

  variables({ expect, path, locked }, { outcome }) {
    const variables = new Map(Object.entries(outcome.variables));
    const names = new Set([...Object.keys(expect), ...(typeof locked === "object" ? Object.keys(locked) : [])]);
    const misses = [...names].flatMap((name) => {
      const variable = variables.get(name);
      if (!variable) return [`${name} is not set`];
      const within = typeof path === "object" ? own(path, name) : path;
      const value = within === undefined ? variable.value : valueAt(variable.value, parseValuePath(within) ?? []);
      const lock = typeof locked === "object" ? own(locked, name) : locked;
      const equal = !Object.hasOwn(expect, name) || matchesWholly(value, expect[name]);
      const label = within === undefined ? name : `${name}.${within}`;
      return [
        ...(equal ? [] : [`${label} is ${JSON.stringify(value) ?? "not there"}`]),
        ...((lock ?? variable.locked) === variable.locked ? [] : [`${name} is ${lock ? "not locked" : "locked"}`]),
      ];
    });
    return { holds: misses.length === 0, actual: misses.join("; ") };
  },

  reply({ includes = [], excludes = [] }, { said }) {
    const missing = [includes].flat().filter((token) => !contains(said, token));
    const present = [excludes].flat().filter((token) => contains(said, token));
    const misses = [...missing.map((token) => `lacks '${token}'`), ...present.map((token) => `has '${token}'`)];
    const actual = said === "" ? "the agent said nothing" : `it ${misses.join(" and ")}: ${JSON.stringify(said)}`;
    return { holds: misses.length === 0, actual };
  },

  calledTool: (expected, { calls }) => among(calls, expected.name, matching(calls, expected).length > 0),

  notCalledTool: (expected, { calls }) => among(calls, expected.name, matching(calls, expected).length === 0),

  blockedTool(expected, { calls }) {
    const holds = matching(calls, expected).some(({ blocked }) => blocked);
    return among(calls, expected.name, holds);
  },

  ranTool(expected, { ran }) {
    const { length } = matching(ran, expected);
    return among(ran, expected.name, expected.count === undefined ? length > 0 : length === expected.count, "it ran");
  },

  notRanTool: (expected, { ran }) => among(ran, expected.name, matching(ran, expected).length === 0, "it ran"),

  usedNoTools: (_, { calls }) => among(calls, undefined, calls.length === 0),

  ranWorkflow({ workflow, status = "ok", count }, { outcome: { trail } }) {
    const dispatches = trail.filter(({ kind }) => kind === "sub-workflow");
    const { length } = dispatches.filter((step) => step.workflow === workflow && step.status === status);
    const all = dispatches.map((step) => `${step.workflow} (${step.status})`);
    return { holds: count === undefined ? length > 0 : length === count, actual: `ran ${listed(all, "no workflow")}` };
  },
};

/** How a turn ended, in words. */
export function endingOf({ kind, state, exit, rejected, parkedChannel }: Outcome): string {
  if (kind === "parked") return `parked for ${parkedChannel === "decision" ? "a decision" : "input"} in '${state}'`;
  if (exit?.success === false) return `raised '${exit.code}' in '${state}': ${exit.reason}`;
  return kind === "rejected" ? `rejected in '${state}': ${rejected}` : `completed in '${state}'`;
}

function ending(outcome: Outcome, holds: boolean): Verdict {
  return { holds, actual: endingOf(outcome) };
}

function matching(calls: ObservedCall[], { name, input = {} }: Checked["calledTool"]): ObservedCall[] {
  return calls.filter(
    (call) => matchesWholly(call.name, name) && call.inputs.some((given) => matchesPartly(given, input)),
  );
}

/** Shows the calls of the tool in full if there are any, and otherwise which tools were called. */
function among(calls: ObservedCall[], tool: string | undefined, holds: boolean, lead = "the agent called"): Verdict {
  const shown = calls
    .filter(({ name }) => matchesWholly(name, tool))
    .map(({ name, inputs, blocked }) => `${name} ${JSON.stringify(inputs.at(-1))}${blocked ? " (blocked)" : ""}`);
  const called = shown.length > 0 ? shown : new Set(calls.map(({ name }) => name));
  return { holds, actual: `${lead} ${listed(called, "no tool")}` };
}

function reasonOf({ reason = "" }: TrailStep): string {
  return JSON.stringify(reason);
}

function listed(items: Iterable<string>, none: string): string {
  return [...items].join(", ") || none;
}

function own<Value>(record: Record<string, Value>, name: string): Value | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}
