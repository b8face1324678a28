import type { HostPolicy, Scope, Variables } from "../../src/policy/scope.js";
import type { Machine, State, ToolEntry } from "../../src/spec/machine.js";

export type Entry = string | Omit<ToolEntry, "field">;

export function entries(...list: Entry[]): ToolEntry[] {
  return list.map((entry) => ({ ...(typeof entry === "string" ? { tool: entry } : entry), field: "tools" }));
}

export function stateOf(parts: Partial<State> = {}): State {
  const none = { allow: [], forbid: [] };
  const lists = { requires: [], locks: [], evidence: [], approvers: [], before: [], after: [] };
  return {
    slug: "a",
    type: "agent",
    transitions: [{ to: "b" }],
    tools: none,
    skills: none,
    mounts: none,
    budget: {},
    ...lists,
    ...parts,
  };
}

interface Parts extends Partial<Pick<Scope, "role" | "inherited">> {
  allow?: Entry[];
  forbid?: Entry[];
  state?: Partial<State>;
  others?: State[];
  machine?: Partial<Machine>;
  host?: Partial<HostPolicy>;
}

/** A scope whose host has the tools `mail` and `upload`, and the skills `open` and `closed`. */
export function scopeOf({ allow = [], forbid = [], others = [], role = "state", ...parts }: Parts = {}): Scope {
  const state = stateOf({ tools: { allow: entries(...allow), forbid: entries(...forbid) }, ...parts.state });
  const machine: Machine = {
    slug: "w",
    disabled: false,
    settings: {
      fallbackModels: [],
      timeoutMs: 1,
      memoryLimitBytes: 1,
      maxPtcCalls: 1,
      maxResultChars: 1,
      confirm: { yes: ["yes"] },
      promptCache: {},
    },
    budget: {},
    tools: { forbid: [] },
    skills: { allow: ["open"], forbid: [] },
    mounts: { allow: [], forbid: [] },
    rules: [],
    tests: { caseTimeoutMs: 1, judge: {} },
    states: new Map([state, ...others].map((each) => [each.slug, each])),
    triggers: new Map(),
    variableOwners: new Map(),
    inputOnlyVariables: new Set(),
    guardedVariables: new Set(),
    delegates: new Set(),
    messagePathForTrigger: () => undefined,
    connectionForTrigger: () => undefined,
    ...parts.machine,
  };
  const host: HostPolicy = {
    tools: new Map<string, Record<string, "read">>([
      ["mail", {}],
      ["upload", { files: "read" }],
    ]),
    essentialTools: [],
    skills: new Set(["open", "closed"]),
    mounts: new Map(),
    rules: [],
    ...parts.host,
  };
  return { machine, state, role, host, inherited: parts.inherited ?? { tools: [], skills: [], mounts: [] } };
}

export function variablesOf(values: Record<string, unknown> = {}): Variables {
  return new Map(Object.entries(values).map(([name, value]) => [name, { value }]));
}
