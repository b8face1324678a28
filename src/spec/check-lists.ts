// The entries of the tool, skill and mount lists.
import { quoted } from "../base/text.js";
import type { FieldPath, Report } from "./diagnostics.js";
import type { Bounds, Machine, Narrowing, State, ToolEntry } from "./machine.js";
import { parseTemplate, soleReference } from "./references.js";
import { didYouMean, nearest } from "./suggest.js";
import { delegateNamedBy, globsOf } from "./to-machine.js";
import { AGENT_ONLY_TOOLS, CONTROL_TOOLS, DEFAULT_TOOLS, isAutomated } from "./tool-names.js";

/** What the host provides. Names are checked only against what is given. */
export interface HostFacts {
  tools?: ReadonlySet<string>;
  /** The argument names of each tool whose schema lists them. */
  argumentsOf?: (tool: string) => readonly string[] | undefined;
  /** The JSON types of an argument, where its schema gives them. */
  typesOf?: (tool: string, argument: string) => readonly string[] | undefined;
  /** The arguments that a tool's schema requires. */
  requiredOf?: (tool: string) => readonly string[] | undefined;
  readOnlyTools?: ReadonlySet<string>;
  skills?: ReadonlySet<string>;
  mounts?: ReadonlySet<string>;
  workflows?: readonly string[];
  essentialTools?: readonly string[];
  /** Whether token prices are configured. */
  priced?: boolean;
}

export interface Listing<Entry> {
  entry: Entry;
  path: FieldPath;
  isGrant: boolean;
  /** Absent for a workflow-wide list. */
  state?: State;
}

type Entries<Kind extends "tools" | "skills" | "mounts"> = State[Kind]["allow" | "forbid"][number];

/** Every entry of one kind of list, workflow-wide and in each state. */
export function listingsOf<Kind extends "tools" | "skills" | "mounts">(
  machine: Machine,
  kind: Kind,
): Listing<Entries<Kind>>[] {
  return [undefined, ...machine.states.values()].flatMap((state) =>
    (["allow", "forbid"] as const).flatMap((list) => {
      const entries = ((state ?? machine)[kind][list] ?? []) as Entries<Kind>[];
      const base = state ? ["states", state.slug, kind, list] : [kind, `${list}_always`];
      return entries.map((entry, index) => {
        // The tools of one written entry share its place.
        const path = typeof entry === "object" && "field" in entry ? entry.field.split(".") : [...base, index];
        return { entry, path, isGrant: list === "allow", state };
      });
    }),
  );
}

export function checkLists(machine: Machine, facts: HostFacts, report: Report): void {
  const tools = facts.tools && new Set([...DEFAULT_TOOLS, ...CONTROL_TOOLS, ...facts.tools]);
  const warnUnknown = (what: string, name: string, known: ReadonlySet<string> | undefined, path: FieldPath): void => {
    if (!known || known.has(name)) return;
    const source = what === "skill" ? `Add skills/${name}/SKILL.md` : "Add it to archmax.config";
    const delegate = what === "tool" && facts.workflows?.includes(name) && `archmax_workflow_${name}`;
    const remedy = delegate
      ? `For the workflow of that name, write '${delegate}'.`
      : didYouMean(name, known, `${source}, or remove the entry.`);
    report("warning", path, `There is no ${what} '${name}', so this entry does nothing. ${remedy}`);
  };

  const checked = new Set<string>();
  for (const listing of listingsOf(machine, "tools")) {
    const { entry, isGrant, state } = listing;
    const { tool } = entry;
    if (isGrant && tool === "*") {
      report("error", listing.path, "'*' is legal only in a denial. Name each tool that is granted.");
    } else if (isGrant && state && isAutomated(state) && AGENT_ONLY_TOOLS.includes(tool)) {
      report("contained", listing.path, `A ${state.type} state is never offered '${tool}'. Remove it.`);
    } else if (tool !== "*" && delegateNamedBy(tool) === undefined) warnUnknown("tool", tool, tools, listing.path);
    checkArgumentNames(listing, facts.argumentsOf?.(tool), report);
    if (!checked.has(entry.field)) checkNarrowing(entry, listing.path, report);
    checked.add(entry.field);
  }
  for (const [index, tool] of machine.tests.realTools.entries()) {
    warnUnknown("tool", tool, tools, ["tests", "realTools", index]);
  }
  for (const { entry, path } of listingsOf(machine, "skills")) warnUnknown("skill", entry, facts.skills, path);
  for (const { entry, path } of listingsOf(machine, "mounts")) {
    const prefix = (typeof entry === "string" ? entry : entry.mount).split("/").filter((part) => part && part !== ".");
    warnUnknown("mount", prefix.join("/"), facts.mounts, path);
  }
}

/** A misspelt name makes a grant refuse every call, and a denial refuse none. */
function checkArgumentNames(listing: Listing<ToolEntry>, known: readonly string[] | undefined, report: Report): void {
  const { entry, path, isGrant } = listing;
  for (const name of Object.keys({ ...entry.args, ...entry.bounds })) {
    if (!known || known.includes(name)) continue;
    const denied = Object.hasOwn(entry.bounds ?? {}, name) ? "denies every" : "denies no";
    const problem = `'${entry.tool}' declares no argument '${name}', so this entry ${isGrant ? "grants no" : denied} call without one.`;
    const failsOpen = !isGrant && denied === "denies no" && nearest(name, known) !== undefined;
    report(
      failsOpen ? "error" : "warning",
      [...path, "args", name],
      `${problem} ${didYouMean(name, known, `It takes ${quoted(known)}.`)}`,
    );
  }
}

/** The globs and bounds of an entry or a rule. */
export function checkNarrowing(entry: Narrowing, path: FieldPath, report: Report): void {
  const malformed = globsOf(entry)
    .map(parseTemplate)
    .find((parts) => "problem" in parts);
  if (malformed) report("error", path, `${malformed.problem}.`);
  for (const glob of globsOf(entry).filter((glob) => /^\{\{.*\}\}$|^\$\{[^{].*\}$/.test(glob))) {
    report("warning", path, `'${glob}' reads no variable. Write a reference as \${{name}}.`);
  }
  for (const glob of globsOf(entry).filter((glob) => /^!|[@+!]\(.*\)/.test(glob))) {
    report("warning", path, `A glob has no '!' or '@(…)', so '${glob}' matches those characters as they are.`);
  }
  for (const [name, bounds] of Object.entries(entry.bounds ?? {})) {
    const problem = boundsProblem(bounds);
    if (problem) report("error", [...path, "args", name], problem);
  }
}

function boundsProblem({ minimum, maximum }: Bounds): string | undefined {
  if (minimum === undefined && maximum === undefined) return "Give this a 'minimum', a 'maximum' or a list of globs.";
  const text = [minimum, maximum].find((bound) => typeof bound === "string" && !soleReference(bound));
  if (text !== undefined) return `The bound '${text}' must be a number without quotes, or one \${{reference}}.`;
  const isEmpty = typeof minimum === "number" && typeof maximum === "number" && minimum > maximum;
  return isEmpty ? `No number is at least ${minimum} and at most ${maximum}. Swap them.` : undefined;
}
