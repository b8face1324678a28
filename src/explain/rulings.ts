// Why a state has, or lacks, each tool, skill and mount. The verdicts are the policy's own; only the reasons are added.
import { isBare } from "../policy/guard.js";
import { PERSONA_FILE, resolveSegments } from "../policy/paths.js";
import type { Scope } from "../policy/scope.js";
import { mountsOf, names, reachOf } from "../policy/surface.js";
import { describeDemands, describeNarrowing } from "../spec/describe-rule.js";
import type { MountLists, ToolEntry } from "../spec/machine.js";
import { AGENT_ONLY_TOOLS, CONTROL_TOOLS, DEFAULT_TOOLS, FILE_TOOLS, isAutomated } from "../spec/tool-names.js";

export interface Ruling {
  name: string;
  allowed: boolean;
  reason: string;
  /** The dotted path in workflow.yaml of the entry that decides it, where one does. */
  field?: string;
}

type Cause = Pick<Ruling, "reason" | "field">;

const INHERITED: Cause = { reason: "forbidden by a calling workflow" };

export function toolRulings(scope: Scope): Ruling[] {
  const { machine, state, host } = scope;
  const { surface, denials } = reachOf(scope);
  const entries = [...state.tools.allow, ...(machine.tools.allow ?? [])];
  const known = new Set([...surface, ...entries.map(({ tool }) => tool), ...host.tools.keys(), ...DEFAULT_TOOLS]);

  function whyGranted(name: string): Cause {
    const own = state.tools.allow.filter(({ tool }) => tool === name);
    const granting = own.length > 0 ? own : entries.filter(({ tool }) => tool === name);
    const entry = granting.find(isBare) ?? granting[0];
    if (entry) return { reason: `granted by the ${own.length > 0 ? "state" : "workflow"}`, field: entry.field };
    if (CONTROL_TOOLS.has(name)) return { reason: `a control of ${state.type} states` };
    return { reason: host.essentialTools.includes(name) ? "one of the host's essentialTools" : "a default tool" };
  }

  function whyWithheld(name: string): Cause {
    const denial = denials.find(({ entry }) => names(entry, name) && isBare(entry));
    if (denial?.list === "inherited") return INHERITED;
    if (denial) return { reason: `forbidden by the ${denial.list}`, field: denial.entry.field };
    if (isAutomated(state) && AGENT_ONLY_TOOLS.includes(name)) return { reason: "for agent states only" };
    const entry = entries.find(({ tool }) => tool === name);
    if (entry) return { reason: "granted, but no such tool is provided here", field: entry.field };
    if (DEFAULT_TOOLS.includes(name)) return { reason: "left out of allow_always", field: "tools.allow_always" };
    return { reason: "not granted" };
  }

  return Array.from(known, (name) => {
    const allowed = surface.includes(name);
    return { name, allowed, ...(allowed ? whyGranted(name) : whyWithheld(name)) };
  });
}

/** Each way that a tool may be called, and each that it may not. A call needs one of the first and none of the second. */
export function guardRulings(scope: Scope): Ruling[] {
  const { surface, grants, denials } = reachOf(scope);
  const granted = surface.flatMap((name) => {
    const ways = (grants.get(name) ?? []).map(({ entry }) => guardRuling(entry, true));
    const open = ways.length > 0 && FILE_TOOLS.includes(name);
    return open
      ? [...ways, { name, allowed: true, reason: "with paths in scratchpad/, which no grant narrows" }]
      : ways;
  });
  const denied = denials
    .filter(({ entry }) => !isBare(entry) && surface.some((tool) => names(entry, tool)))
    .map(({ entry, list }) => ({ ...guardRuling(entry, false), ...(list === "inherited" && { field: undefined }) }));
  const hosts = scope.host.rules.map(({ id }) => ({
    name: "*",
    allowed: false,
    reason: `when the host's rule '${id}' refuses`,
  }));
  return [...granted, ...denied, ...hosts];
}

function guardRuling(entry: ToolEntry, allowed: boolean): Ruling {
  return { name: entry.tool, allowed, reason: `with ${describeNarrowing(entry)}`, field: entry.field };
}

/** The rules that bind a tool which the state is offered. A rule grants nothing, so each of these tools is allowed. */
export function ruleRulings(scope: Scope): Ruling[] {
  const { surface } = reachOf(scope);
  return scope.machine.rules.flatMap((rule) => {
    const tools = rule.tools.filter((tool) => surface.includes(tool));
    if (tools.length === 0) return [];
    return { name: tools.join(", "), allowed: true, reason: describeDemands({ ...rule, tools }), field: rule.field };
  });
}

export function skillRulings(scope: Scope): Ruling[] {
  const { machine, state, inherited, host } = scope;
  return Array.from(host.skills, (name) => {
    const allowed = reachOf(scope).skills.has(name);
    const matches = (slug: string): boolean => slug === name;
    const cause = allowed
      ? firstEntry(scope, "skills", "allow", state.skills.allow, machine.skills.allow, matches)
      : firstEntry(scope, "skills", "forbid", state.skills.forbid, machine.skills.forbid, matches);
    return { name, allowed, ...(cause ?? (inherited.skills.includes(name) ? INHERITED : { reason: "not granted" })) };
  });
}

export function mountRulings(scope: Scope): Ruling[] {
  const { machine, state, inherited, host } = scope;
  const reachable = new Map(mountsOf(scope).map(({ mount, writable }) => [mount, writable]));
  const prefixes = [...host.mounts.keys()].filter((prefix) => prefix !== PERSONA_FILE);
  return prefixes.map((name): Ruling => {
    const matches = (mount: string): boolean => resolveSegments(mount.split("/")).resolved === name;
    const grant = (access?: MountLists["allow"][number]["access"]): Cause | undefined =>
      firstEntry(
        scope,
        "mounts",
        "allow",
        state.mounts.allow,
        machine.mounts.allow,
        (entry) => matches(entry.mount) && (access === undefined || entry.access === access),
      );
    const writable = reachable.get(name);
    if (writable === undefined) {
      const denial = firstEntry(scope, "mounts", "forbid", state.mounts.forbid, machine.mounts.forbid, matches);
      const cause = denial ?? (inherited.mounts.some(matches) ? INHERITED : { reason: "governed, and not granted" });
      return { name, allowed: false, ...cause };
    }
    const cause = grant(writable ? "read_write" : "read") ?? grant() ?? { reason: "not governed" };
    return { name, allowed: true, ...cause, reason: `${writable ? "read and write" : "read only"}, ${cause.reason}` };
  });
}

/** The first matching entry of the state's list, or else of the workflow's. */
function firstEntry<Entry>(
  { state }: Scope,
  key: "skills" | "mounts",
  list: "allow" | "forbid",
  own: Entry[],
  workflowWide: Entry[],
  matches: (entry: Entry) => boolean,
): Cause | undefined {
  const verb = list === "allow" ? "granted" : "forbidden";
  const [ownIndex, wideIndex] = [own.findIndex(matches), workflowWide.findIndex(matches)];
  if (ownIndex >= 0)
    return { reason: `${verb} by the state`, field: `states.${state.slug}.${key}.${list}.${ownIndex}` };
  if (wideIndex >= 0) return { reason: `${verb} by the workflow`, field: `${key}.${list}_always.${wideIndex}` };
  return undefined;
}
