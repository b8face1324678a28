import { parseDuration } from "./duration.js";
import type { Bounds, Hook, Machine, MountLists, Narrowing, Rule, State, ToolEntry, Trigger } from "./machine.js";
import { parseTemplate } from "./references.js";
import type { RuleDocument, StateDocument, TriggerDocument, WorkflowDocument } from "./schema.js";
import { entryOf } from "./signature.js";
import { WORKFLOW_TOOL_PREFIX } from "./tool-names.js";

type Written<Key extends "tools" | "mounts"> = NonNullable<StateDocument[Key]>;

/** Fills in the defaults. It judges nothing, so that a stored definition opens whatever later versions check. */
export function toMachine(slug: string, document: WorkflowDocument): Machine {
  const { settings, tools, skills, mounts, tests } = document;
  const states = new Map<string, State>();
  const triggers = new Map<string, Trigger>();
  for (const [name, written] of Object.entries(document.states)) {
    states.set(name, toState(name, written ?? {}));
    for (const [id, declaration] of Object.entries(written?.triggers ?? {})) {
      if (!triggers.has(id)) triggers.set(id, toTrigger(id, name, declaration ?? {}));
    }
  }
  const lists: Machine["tools"] = {
    allow: tools?.allow_always && toEntries(tools.allow_always, "tools.allow_always"),
    forbid: toEntries(tools?.forbid_always, "tools.forbid_always"),
  };
  const everyList = [lists, ...Array.from(states.values(), (state) => state.tools)];
  const grants = everyList.flatMap(({ allow = [] }) => allow);
  const denials = everyList.flatMap(({ forbid }) => forbid);
  const rules = (document.rules ?? []).map(toRule);

  return {
    slug,
    title: document.title ?? undefined,
    instructions: document.instructions ?? undefined,
    disabled: (document.disabled ?? false) !== false,
    settings: {
      model: settings?.model ?? undefined,
      fallbackModels: settings?.fallbackModels ?? [],
      modelOptions: settings?.modelOptions ?? undefined,
      timezone: settings?.timezone ?? undefined,
      timeoutMs: settings?.timeoutMs ?? 15_000,
      memoryLimitBytes: settings?.memoryLimitBytes ?? 64 * 1024 * 1024,
      maxPtcCalls: settings?.maxPtcCalls ?? 256,
      maxResultChars: settings?.maxResultChars ?? 4_000_000,
      confirm: { yes: settings?.confirm?.yes ?? ["yes"], prompt: settings?.confirm?.prompt },
      promptCache: settings?.prompt_cache ?? {},
    },
    budget: document.budget ?? {},
    tools: lists,
    skills: { allow: skills?.allow_always ?? [], forbid: skills?.forbid_always ?? [] },
    mounts: toMounts({ allow: mounts?.allow_always, forbid: mounts?.forbid_always }),
    rules,
    guarantees: (document.guarantees ?? []).map(({ after, calls = 1, ...subject }) => ({
      ...subject,
      calls: calls === "unlimited" ? Number.POSITIVE_INFINITY : calls,
      after: [after].flat().map((milestone) => (typeof milestone === "string" ? { state: milestone } : milestone)),
    })),
    tests: {
      maxConcurrency: tests?.maxConcurrency ?? undefined,
      caseTimeoutMs: tests?.caseTimeoutMs ?? 120_000,
      realTools: tests?.realTools ?? [],
      judge: tests?.judge ?? {},
    },
    metadata: document.metadata,
    states,
    triggers,
    variableOwners: new Map([...states.values()].flatMap(({ slug, locks }) => locks.map((name) => [name, slug]))),
    inputOnlyVariables: new Set([...triggers.values()].flatMap(({ accepts }) => accepts.map(({ name }) => name))),
    guardedVariables: new Set([...grants, ...denials, ...rules].flatMap(variablesReadBy)),
    delegates: new Set(grants.flatMap(({ tool }) => delegateNamedBy(tool) ?? [])),
    messagePathForTrigger: (id) => triggers.get(id)?.message,
    connectionForTrigger: (id) => triggers.get(id)?.connection,
  };
}

export function globsOf({ args = {}, paths = [] }: Narrowing): string[] {
  return [...Object.values(args).flat(), ...paths];
}

export function variablesReadBy(entry: Narrowing): string[] {
  const bounds = Object.values(entry.bounds ?? {}).flatMap((range) => Object.values(range).map(String));
  const parts = [...globsOf(entry), ...bounds]
    .map(parseTemplate)
    .flatMap((template) => ("problem" in template ? [] : template));
  return [...new Set(parts.flatMap((part) => (typeof part === "string" ? [] : part.name)))];
}

/** The slug of the workflow that a tool runs, if it runs one. */
export function delegateNamedBy(tool: string): string | undefined {
  return tool.startsWith(WORKFLOW_TOOL_PREFIX) ? tool.slice(WORKFLOW_TOOL_PREFIX.length) : undefined;
}

function toState(slug: string, written: StateDocument): State {
  const { tools, skills, budget, timeout } = written;
  return {
    slug,
    type: written.type ?? "agent",
    title: written.title ?? undefined,
    summary: written.summary ?? undefined,
    metadata: written.metadata,
    instructions: written.instructions?.trim() ? written.instructions : undefined,
    model: written.model ?? undefined,
    modelOptions: written.modelOptions ?? undefined,
    transitions: (written.transitions ?? []).map(({ to, description, type }) => ({
      to,
      ...(description?.trim() && { description }),
      ...(type && { type }),
    })),
    requires: written.requires ?? [],
    locks: written.locks ?? [],
    tools: {
      allow: toEntries(tools?.allow, `states.${slug}.tools.allow`),
      forbid: toEntries(tools?.forbid, `states.${slug}.tools.forbid`),
    },
    skills: { allow: skills?.allow ?? [], forbid: skills?.forbid ?? [] },
    mounts: toMounts(written.mounts ?? {}),
    budget: {
      maxTurns: budget?.maxTurns ?? undefined,
      timeoutMs: budget?.timeoutMs ?? undefined,
      maxParks: budget?.maxParks ?? undefined,
    },
    onError: written.on_error ?? undefined,
    script: written.script ?? undefined,
    evidence: written.evidence ?? [],
    approvers: written.approvers ?? [],
    timeout: timeout ? { afterMs: parseDuration(timeout.after) ?? 0, to: timeout.to } : undefined,
    before: toHooks(written.before),
    after: toHooks(written.after),
  };
}

function toTrigger(id: string, entry: string, declaration: TriggerDocument): Trigger {
  return {
    id,
    entry,
    description: declaration.description ?? undefined,
    session: declaration.session ?? undefined,
    message: declaration.message === false ? undefined : (declaration.message ?? undefined),
    connection: declaration.connection ?? undefined,
    // A stored definition may hold anything under a key that was once the host's.
    joins: Array.isArray(declaration.joins) ? declaration.joins : [],
    schedule: declaration.schedule ?? undefined,
    timezone: declaration.timezone ?? undefined,
    // The runtime supplies `trigger`, so it is never asked of a caller.
    requires: (declaration.requires ?? []).map(entryOf).filter(({ name }) => name !== "trigger"),
    accepts: Array.isArray(declaration.accepts) ? declaration.accepts.map(entryOf) : [],
    returns: (declaration.returns ?? []).map(entryOf),
    declaration,
  };
}

function toEntries(written: Written<"tools">["allow"], list: string): ToolEntry[] {
  return (written ?? []).flatMap((entry, index) => {
    const field = `${list}.${index}`;
    if (typeof entry === "string") return { tool: entry, field };
    const { tool, args, paths, connection, source } = entry;
    return [tool].flat().map((name) => ({
      tool: name,
      ...toArguments(args),
      ...(paths !== undefined && { paths: [paths].flat() }),
      ...(connection && { connection }),
      ...(source && { source }),
      field,
    }));
  });
}

/** Parts the arguments that have globs from those that have bounds. */
function toArguments(written: RuleDocument["args"]): Pick<Narrowing, "args" | "bounds"> {
  const globs: [string, string[]][] = [];
  const bounds: [string, Bounds][] = [];
  for (const [name, given] of Object.entries(written ?? {})) {
    if (typeof given === "object" && !Array.isArray(given)) bounds.push([name, given]);
    else globs.push([name, [given].flat().map(String)]);
  }
  return {
    ...(written && { args: Object.fromEntries(globs) }),
    ...(bounds.length > 0 && { bounds: Object.fromEntries(bounds) }),
  };
}

function toRule({ tool, args, check, limit, confirm }: RuleDocument, index: number): Rule {
  const rule: Rule = { tools: [...new Set([tool].flat())], ...toArguments(args), check, field: `rules.${index}` };
  if (limit) {
    const { calls, sum = {}, per = [], across = "session", within = "" } = limit;
    rule.limit = { calls, sum, per, across, withinMs: parseDuration(within) };
  }
  if (confirm === "user") rule.confirm = { decider: "user" };
  else if (confirm) {
    const { by, approvals = 1, timeout = "" } = confirm;
    rule.confirm = { decider: "staff", by, approvals, timeoutMs: parseDuration(timeout) };
  }
  return rule;
}

function toMounts({ allow, forbid }: Written<"mounts">): MountLists {
  return {
    allow: (allow ?? []).map((grant) => (typeof grant === "string" ? { mount: grant } : grant)),
    forbid: forbid ?? [],
  };
}

function toHooks(written: StateDocument["before"]): Hook[] {
  return [written ?? []]
    .flat()
    .flatMap(({ script, max_iterations }) => (script ? { script, maxIterations: max_iterations ?? 0 } : []));
}
