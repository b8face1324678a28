import type { Machine, State, ToolEntry } from "../spec/machine.js";

export type PathAccess = "read" | "list" | "search" | "write" | "remove" | "execute";

/** Whose call is being judged, and under which lists. Immutable, so what is derived from one may be cached on it. */
export interface Scope {
  machine: Machine;
  state: State;
  /**
   * `state` is the state's own agent, grader or script. `interpreter` is code that the agent evaluates. `hook` is
   * runtime authority: bound by the workflow-wide denials and the path areas, not by the state's own lists.
   */
  role: "state" | "interpreter" | "hook";
  /** The `forbid_always` lists of the workflows that delegated to this session. */
  inherited: Denials;
  host: HostPolicy;
}

/** JSON. Its globs hold no references: each caller's were resolved against that caller's variables. */
export interface Denials {
  tools: ToolEntry[];
  skills: string[];
  mounts: string[];
}

export interface HostPolicy {
  /** The host's own tools, each with its declared path arguments. */
  tools: ReadonlyMap<string, Readonly<Record<string, PathAccess>>>;
  essentialTools: readonly string[];
  /** The slugs of the skills in the workspace. */
  skills: ReadonlySet<string>;
  /** By canonical prefix. `AGENTS.md` is one of them when it exists. */
  mounts: ReadonlyMap<string, { governed: boolean; readOnly: boolean }>;
  rules: readonly PolicyRule[];
}

/** A host's own rule. It sees only calls that every other rule allows, so it can only tighten. */
export interface PolicyRule {
  id: string;
  /** Returns why the call is refused, or nothing to let it through. A rule that throws refuses. */
  deny(call: JudgedCall): string | undefined;
}

export interface JudgedCall {
  workflow: string;
  state: string;
  tool: string;
  /** With references substituted and paths canonical. */
  args: Readonly<Record<string, unknown>>;
  variables: Readonly<Record<string, unknown>>;
}

export interface Variable {
  value: unknown;
  /** Who locked it, if anyone has. A reset releases a `state` lock, never a `host` one. */
  lock?: "host" | "state";
  /** The number of the child session that returned it. */
  child?: number;
}

export type Variables = ReadonlyMap<string, Variable>;

export type Verdict = { allowed: true; args: Record<string, unknown> } | Refusal;

export interface Refusal {
  allowed: false;
  /** A stable id, such as `tool.not-granted`. */
  rule: string;
  /** Why, and what to do instead. */
  reason: string;
  /** Set when a guard could not be evaluated, which fails the state. */
  fatal?: true;
}
