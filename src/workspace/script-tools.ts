// The tools that a workflow's scripts call by name, against those that they will be given.
import type { Scope } from "../policy/scope.js";
import { surfaceOf } from "../policy/surface.js";
import { type HostFacts, listingsOf } from "../spec/check-lists.js";
import type { Diagnostic } from "../spec/diagnostics.js";
import type { Machine } from "../spec/machine.js";
import { camelCased, parseScript, positionIn, uncheckedToolCalls } from "../spec/script-source.js";
import { didYouMean } from "../spec/suggest.js";
import { delegateNamedBy } from "../spec/to-machine.js";
import { CONTROL_TOOLS, DEFAULT_TOOLS, READING_TOOLS } from "../spec/tool-names.js";

const NOTHING_INHERITED: Scope["inherited"] = { tools: [], skills: [], mounts: [] };

export function missingToolWarnings(
  machine: Machine,
  scripts: ReadonlyMap<string, string>,
  facts: HostFacts,
): Diagnostic[] {
  // A grant of a tool that the host lacks has a warning of its own.
  const granted = listingsOf(machine, "tools").flatMap(({ entry, isGrant }) => (isGrant ? entry.tool : []));
  const hostTools = [...(facts.tools ?? []), ...granted].filter(
    (tool) => !DEFAULT_TOOLS.includes(tool) && !CONTROL_TOOLS.has(tool) && delegateNamedBy(tool) === undefined,
  );
  const host: Scope["host"] = {
    tools: new Map(hostTools.map((tool) => [tool, {}])),
    essentialTools: facts.essentialTools ?? [],
    skills: new Set(),
    mounts: new Map(),
    rules: [],
  };

  const users = new Map<string, Scope[]>();
  for (const state of machine.states.values()) {
    const scopeOf = (role: Scope["role"]): Scope => ({ machine, state, role, host, inherited: NOTHING_INHERITED });
    const uses = [...state.before, ...state.after].map(({ script }) => ({ script, scope: scopeOf("hook") }));
    if (state.script !== undefined) uses.push({ script: state.script, scope: scopeOf("state") });
    for (const { script, scope } of uses) {
      if (!users.has(script)) users.set(script, []);
      users.get(script)?.push(scope);
    }
  }
  const offers = new Map(Array.from(users, ([script, scopes]) => [script, offerIn(scopes)]));
  for (const { check, field } of machine.rules) {
    if (check === undefined || !facts.readOnlyTools) continue;
    const absent = hostTools.filter((tool) => !facts.tools?.has(tool));
    offers.set(check, {
      tools: [...READING_TOOLS, ...facts.readOnlyTools, ...absent],
      field: `${field}.check`,
      lacker: "a check",
      remedy: "A check has only the tools that read: mark it readOnly: true if it changes nothing.",
    });
  }
  return [...offers].flatMap(([script, offer]) =>
    offer ? warningsOf(machine, script, scripts.get(script) ?? "", offer) : [],
  );
}

/** The tools that a script is given, and the words for one that it lacks. */
interface Offer {
  tools: string[];
  field: string;
  lacker: string;
  remedy: string;
}

/** A script that several states share may branch on which one runs it, so any of them may have the tool. */
function offerIn(scopes: Scope[]): Offer | undefined {
  const [scope] = scopes;
  if (!scope) return undefined;
  const tools = scopes.flatMap(surfaceOf);
  const field = `states.${scope.state.slug}`;
  if (scope.role === "hook") {
    return {
      tools,
      field,
      lacker: "a hook",
      remedy: "A hook has the host's tools, the file tools and the sub-workflows.",
    };
  }
  const remedy = "Grant it under tools.allow, or remove the call.";
  return { tools, field: `${field}.script`, lacker: `the state '${scope.state.slug}'`, remedy };
}

function warningsOf(
  { slug }: Machine,
  script: string,
  source: string,
  { tools, field, lacker, remedy }: Offer,
): Diagnostic[] {
  const parsed = parseScript(source);
  const calls = "program" in parsed ? uncheckedToolCalls(parsed.program) : [];
  const known = new Set([...tools, ...tools.map(camelCased)]);
  const missing = new Map(calls.filter(({ name }) => !known.has(name)).map(({ name, object }) => [name, object]));
  return Array.from(missing, ([name, { start }]) => ({
    severity: "warning",
    field,
    message: `${script} calls '${name}', which ${lacker} does not have. ${didYouMean(name, known, remedy)}`,
    file: `workflows/${slug}/${script.replace(/^\.\//, "")}`,
    ...positionIn(source, start),
  }));
}
