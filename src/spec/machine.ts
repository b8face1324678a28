/** A workflow as the runtime reads it: checked, with every default filled in. */
export interface Machine {
  slug: string;
  title?: string;
  instructions?: string;
  disabled: boolean;
  settings: Settings;
  budget: SessionBudget;
  /** The workflow-wide lists. `tools.allow` is absent when the default tools apply. */
  tools: { allow?: ToolEntry[]; forbid: ToolEntry[] };
  skills: Lists<string>;
  mounts: MountLists;
  rules: Rule[];
  guarantees: Guarantee[];
  tests: TestSettings;
  metadata?: unknown;
  states: ReadonlyMap<string, State>;
  triggers: ReadonlyMap<string, Trigger>;
  /** Variable name to the one state that may write it. */
  variableOwners: ReadonlyMap<string, string>;
  /** Every variable that some trigger `accepts`. No state may write one. */
  inputOnlyVariables: ReadonlySet<string>;
  /** Every variable that some guard reads. */
  guardedVariables: ReadonlySet<string>;
  /** The slugs of the workflows that a grant lets this one call. */
  delegates: ReadonlySet<string>;
  messagePathForTrigger(id: string): string | undefined;
  connectionForTrigger(id: string): string | undefined;
}

export interface Settings {
  model?: string;
  fallbackModels: string[];
  modelOptions?: ModelOptions;
  /** The IANA time zone in which the agent is told the time, where the trigger names none. */
  timezone?: string;
  timeoutMs: number;
  memoryLimitBytes: number;
  maxPtcCalls: number;
  maxResultChars: number;
  confirm: { yes: string[]; prompt?: string };
  promptCache: { enabled?: boolean; ttl?: "5m" | "1h" };
}

export interface ModelOptions {
  reasoningEffort?: "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";
  temperature?: number;
  maxTokens?: number;
  parallelToolCalls?: boolean;
  /** Handed to an AI SDK model, or merged into the body that an endpoint is sent. */
  providerOptions?: Record<string, unknown>;
}

export interface SessionBudget {
  maxModelCalls?: number;
  maxTokens?: number;
  maxCostUsd?: number;
}

/** No call of `tool`, or no entry into `state`, until every one of `after` has been passed. */
export interface Guarantee {
  tool?: string;
  state?: string;
  after: Milestone[];
  /** How many uses of `tool` one decision at a human state under `after` admits. May be infinite. */
  calls: number;
}

/** Leaving `state` by the transition that leads to `to`. Without `to`, `meets` says which transitions count. */
export interface Milestone {
  state: string;
  to?: string;
}

export interface TestSettings {
  maxConcurrency?: number;
  caseTimeoutMs: number;
  realTools: string[];
  judge: { model?: string; modelOptions?: ModelOptions };
}

export type StateType = "agent" | "human" | "grader" | "code";

export interface State {
  slug: string;
  type: StateType;
  title?: string;
  summary?: string;
  metadata?: unknown;
  instructions?: string;
  model?: string;
  /** Each outranks the same option in the settings. */
  modelOptions?: ModelOptions;
  /** Empty in a terminal state. */
  transitions: Transition[];
  requires: string[];
  locks: string[];
  tools: Lists<ToolEntry>;
  skills: Lists<string>;
  mounts: MountLists;
  budget: { maxTurns?: number; timeoutMs?: number; maxParks?: number };
  onError?: string;
  /** A code state's script, relative to the workflow's folder. */
  script?: string;
  evidence: string[];
  /** Empty when anyone may decide. */
  approvers: string[];
  /** Where a human state goes when nobody has decided in time. */
  timeout?: { afterMs: number; to: string };
  before: Hook[];
  after: Hook[];
}

export interface Transition {
  to: string;
  description?: string;
  type?: "approve" | "reject" | "refine" | "none";
}

export interface Hook {
  /** Relative to the workflow's folder. */
  script: string;
  maxIterations: number;
}

export interface Lists<Entry> {
  allow: Entry[];
  forbid: Entry[];
}

/** Which calls an entry or a rule covers. With no `args`, `bounds` or `paths` it is bare, and covers them all. */
export interface Narrowing {
  /** By argument, its globs. */
  args?: Record<string, string[]>;
  bounds?: Record<string, Bounds>;
  paths?: string[];
  /** The dotted path of the entry or rule in workflow.yaml. */
  field: string;
}

/** Inclusive. A string is a `${{reference}}`. */
export interface Bounds {
  minimum?: number | string;
  maximum?: number | string;
}

/** A grant or a denial. An entry that is written with a list of tools is one of these for each. */
export interface ToolEntry extends Narrowing {
  tool: string;
  connection?: string;
  source?: string;
}

/** What a call must pass, wherever it is made. A rule grants nothing. */
export interface Rule extends Narrowing {
  tools: string[];
  /** A script, relative to the workflow's folder. */
  check?: string;
  limit?: Limit;
  confirm?: Confirm;
}

/** The calls of all of a rule's tools count together. */
export interface Limit {
  calls?: number;
  /** By argument, the most that its values may add up to. */
  sum: Record<string, number>;
  /** The arguments whose values tell counts apart. */
  per: string[];
  across: "session" | "sessions";
  withinMs?: number;
}

export type Confirm = { decider: "user" } | { decider: "staff"; by: string[]; approvals: number; timeoutMs?: number };

export interface MountLists {
  allow: { mount: string; access?: "read" | "read_write" }[];
  forbid: string[];
}

export interface Trigger {
  id: string;
  /** The state that declares it. */
  entry: string;
  description?: string;
  session?: string;
  message?: string;
  connection?: string;
  /** The callers whose sessions its webhook or its ticks may land in. */
  joins: string[];
  schedule?: string;
  timezone?: string;
  requires: SignatureEntry[];
  /** Optional inputs, which only an input can set. */
  accepts: SignatureEntry[];
  returns: SignatureEntry[];
  /** The declaration as written, with the keys that only a host reads. */
  declaration: Record<string, unknown>;
}

export type SignatureType =
  "string" | "integer" | "number" | "boolean" | "date" | "date-time" | "object" | "array" | "file";

export interface SignatureEntry {
  name: string;
  type?: SignatureType;
  description?: string;
  format?: "email" | "url" | "phone";
  pattern?: string;
  minLength?: number;
  maxLength?: number;
  enum?: string[];
  content?: "text" | "markdown" | "html";
  minimum?: number | string;
  maximum?: number | string;
  minItems?: number;
  maxItems?: number;
  accept?: string[];
  maxSize?: number | string;
  schema?: JsonSchema;
}

export type JsonSchema = Record<string, unknown>;

/** Everything authored that decides how a workflow runs. */
export interface Definition {
  machine: Machine;
  /** WORKFLOW.md without its comments. */
  prose?: string;
  /** The source of each script, hook and check, by its path in the workflow's folder. */
  scripts: ReadonlyMap<string, string>;
  /** The definition of each of `machine.delegates`. */
  children: ReadonlyMap<string, Definition>;
  /** All of the above as JSON, less any metadata, and the SHA-256 of those bytes in hex. */
  snapshot: { hash: string; bytes: Uint8Array };
}
