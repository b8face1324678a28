import { describeNarrowing } from "../spec/describe-rule.js";
import type { MountLists, State, ToolEntry } from "../spec/machine.js";
import {
  AGENT_CONTROLS,
  AGENT_ONLY_TOOLS,
  AUTOMATED_CONTROLS,
  DEFAULT_TOOLS,
  FILE_TOOLS,
  INTERPRETER_TOOLS,
  isAutomated,
  WORKFLOW_TOOL_PREFIX,
} from "../spec/tool-names.js";
import { isBare, type Listed, resolveEntry } from "./guard.js";
import { BUILT_IN_PATHS, PERSONA_FILE, resolveSegments } from "./paths.js";
import type { Denials, PathAccess, Refusal, Scope, Variables } from "./scope.js";

/** What a scope's lists come to. Both what a model is shown and what a call is judged by are read from it. */
interface Reach {
  surface: readonly string[];
  /** By granted tool, its narrowing entries. None when every call is granted. */
  grants: ReadonlyMap<string, Listed[]>;
  denials: Listed[];
  skills: ReadonlySet<string>;
  /** By reachable mount, whether it is writable. */
  mounts: ReadonlyMap<string, boolean>;
}

const reaches = new WeakMap<Scope, Reach>();

export function reachOf(scope: Scope): Reach {
  let reach = reaches.get(scope);
  if (!reach) {
    const grants = grantsOf(scope);
    const denials = [
      ...listed(scope.inherited.tools, "inherited"),
      ...listed(scope.machine.tools.forbid, "workflow"),
      ...listed(scope.role === "hook" ? [] : scope.state.tools.forbid, "state"),
    ];
    const isDenied = (tool: string): boolean => denials.some(({ entry }) => names(entry, tool) && isBare(entry));
    const surface = [...grants.keys()].filter((tool) => !isDenied(tool));
    reach = { surface, grants, denials, skills: enabledSkills(scope), mounts: reachableMounts(scope) };
    reaches.set(scope, reach);
  }
  return reach;
}

/** The names of the tools that a scope is offered, in a stable order. */
export function surfaceOf(scope: Scope): readonly string[] {
  return reachOf(scope).surface;
}

export function skillsOf(scope: Scope): string[] {
  return [...reachOf(scope).skills];
}

/** The host's mounts that a scope can reach. */
export function mountsOf(scope: Scope): { mount: string; writable: boolean }[] {
  return Array.from(reachOf(scope).mounts, ([mount, writable]) => ({ mount, writable })).filter(
    ({ mount }) => mount !== PERSONA_FILE,
  );
}

/**
 * One line for each argument or path constraint on an offered tool, with references as they are written. Inherited
 * denials are left out, since they may hold the values of a caller's variables.
 */
export function constraintsOf(scope: Scope): string[] {
  const { surface, grants, denials } = reachOf(scope);
  const granted = surface.filter((tool) => grants.get(tool)?.length).map((tool) => grantLine(scope, tool));
  const denied = denials
    .filter(({ entry, list }) => list !== "inherited" && !isBare(entry) && surface.some((tool) => names(entry, tool)))
    .map(({ entry }) => `${entry.tool === "*" ? "any tool" : entry.tool}: never with ${describeNarrowing(entry)}`);
  return [...new Set([...granted, ...denied])];
}

export function grantLine(scope: Scope, tool: string): string {
  const ways = (reachOf(scope).grants.get(tool) ?? []).map(({ entry }) => describeNarrowing(entry));
  if (FILE_TOOLS.includes(tool)) ways.push("paths in scratchpad/");
  return `${tool}: only with ${ways.join(", or with ")}`;
}

/** What a child session of this scope inherits. */
export function denialsFor({ machine, inherited }: Scope, variables: Variables): Denials | Refusal {
  const tools = [...inherited.tools];
  for (const entry of machine.tools.forbid) {
    const resolved = resolveEntry(entry, variables);
    if ("rule" in resolved) return resolved;
    tools.push(resolved);
  }
  return {
    tools,
    skills: [...new Set([...inherited.skills, ...machine.skills.forbid])],
    mounts: [...new Set([...inherited.mounts, ...machine.mounts.forbid])],
  };
}

/** A bare `*` spares `archmax_advance`, so that a state with no tools can still be left. */
export function names(entry: ToolEntry, tool: string): boolean {
  return entry.tool === tool || (entry.tool === "*" && !(tool === "archmax_advance" && isBare(entry)));
}

/** A tool's declared path arguments. */
export function pathArgumentsOf(scope: Scope, tool: string): Readonly<Record<string, PathAccess>> {
  return BUILT_IN_PATHS.get(tool) ?? scope.host.tools.get(tool) ?? {};
}

function listed(entries: ToolEntry[], list: Listed["list"]): Listed[] {
  return entries.map((entry) => ({ entry, list }));
}

function grantsOf(scope: Scope): Map<string, Listed[]> {
  const { machine, state, role, host } = scope;
  const external = [...host.tools.keys(), ...Array.from(machine.delegates, (slug) => WORKFLOW_TOOL_PREFIX + slug)];
  if (role === "hook") return new Map([...FILE_TOOLS, ...external].map((tool) => [tool, []]));

  const withheld = isAutomated(state) ? AGENT_ONLY_TOOLS : role === "interpreter" ? INTERPRETER_TOOLS : [];
  const controls = role === "state" ? controlsOf(state) : [];
  const standing = new Set([...(machine.tools.allow ? [] : DEFAULT_TOOLS), ...host.essentialTools, ...controls]);
  const grants = new Map<string, Listed[]>();
  for (const tool of [...DEFAULT_TOOLS, ...external, ...controls]) {
    const forTool = (entry: ToolEntry): boolean => entry.tool === tool;
    const own = state.tools.allow.filter(forTool);
    const entries = own.length > 0 ? own : (machine.tools.allow ?? []).filter(forTool);
    if (withheld.includes(tool) || (entries.length === 0 && !standing.has(tool))) continue;
    grants.set(tool, entries.some(isBare) ? [] : listed(entries, "grant"));
  }
  return grants;
}

function controlsOf(state: State): string[] {
  const controls = isAutomated(state) ? AUTOMATED_CONTROLS : AGENT_CONTROLS;
  return controls.filter((tool) => tool !== "archmax_advance" || state.transitions.length > 0);
}

/** The states whose skills and mounts a scope has. */
function grantingStates({ machine, state, role }: Scope): State[] {
  return role === "hook" ? [...machine.states.values()] : [state];
}

function enabledSkills(scope: Scope): Set<string> {
  const { machine, state, role, inherited, host } = scope;
  const allowed = new Set([...machine.skills.allow, ...grantingStates(scope).flatMap(({ skills }) => skills.allow)]);
  const forbidden = [...inherited.skills, ...machine.skills.forbid, ...(role === "hook" ? [] : state.skills.forbid)];
  return new Set([...allowed].filter((slug) => host.skills.has(slug) && !forbidden.includes(slug)).sort());
}

function reachableMounts(scope: Scope): Map<string, boolean> {
  const { machine, state, role, inherited, host } = scope;
  const own: MountLists = role === "hook" ? { allow: [], forbid: [] } : state.mounts;
  const prefixOf = (name: string): string => resolveSegments(name.split("/")).resolved;
  const grantsIn = (states: Iterable<State>): MountLists["allow"] => [
    ...machine.mounts.allow,
    ...Array.from(states).flatMap(({ mounts }) => mounts.allow),
  ];
  const forbidden = [...inherited.mounts, ...machine.mounts.forbid, ...own.forbid].map(prefixOf);

  const reachable = new Map<string, boolean>();
  for (const [prefix, { governed, readOnly }] of host.mounts) {
    const accessIn = (grants: MountLists["allow"]): (string | undefined)[] =>
      grants.filter(({ mount }) => prefixOf(mount) === prefix).map(({ access }) => access);
    if (forbidden.includes(prefix) || (governed && accessIn(grantsIn(grantingStates(scope))).length === 0)) continue;
    const opened = !governed || accessIn(grantsIn(machine.states.values())).includes("read_write");
    const narrowed = accessIn([...machine.mounts.allow, ...own.allow]).includes("read");
    reachable.set(prefix, !readOnly && opened && !narrowed);
  }
  return reachable;
}
