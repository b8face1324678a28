import { sameJson } from "../policy/variables.js";
import type { Confirm, Machine, State, Transition } from "../spec/machine.js";

/** What a parked session is waiting for. */
export type Pending = PendingDecision | PendingInput;

interface Park {
  state: string;
  /** Counts the session's parks. Naming it in a decision or delivery makes a stale one fail. */
  seq: number;
  parkedAt: string;
  /** When a timed wait is over, or a human state times out. */
  resumeAt?: string;
  /** Set when the session waits on behalf of a descendant, whose state and evidence these are. */
  child?: { sessionId: string; workflow: string };
}

export interface PendingDecision extends Park {
  channel: "decision";
  title?: string;
  instructions: string;
  /** The session's variables at the park, without `title` and `trigger`. A decision covers these values and no others. */
  facts: Record<string, unknown>;
  /** Paths, which `readFile` serves as they were at the park. */
  evidence: string[];
  /** Empty when anyone may decide. */
  approvers: string[];
  transitions: Transition[];
  /** What arrived while the decision was pending, oldest first. None of it has changed a variable. */
  received?: KeptInput[];
  /** On a confirmation, whose transitions are `approve` and `reject`: the call that would run. */
  call?: { tool: string; args: Record<string, unknown> };
  /** On a confirmation: what the call's checks said of it, if they said anything. */
  summary?: string;
  /** On a confirmation: the session's own sender, with `approvers: ["$user"]`, or one of `approvers` who is not. */
  decider?: "user" | "staff";
  /** On a confirmation by staff: how many different people must approve, and who has so far. */
  approvals?: { needed: number; by: string[] };
  /** On a confirmation by staff: where the rule is in workflow.yaml, unless it is a caller's. */
  rule?: string;
}

export interface PendingInput extends Park {
  channel: "input";
  reason: string;
}

export interface KeptInput {
  at: string;
  by?: string;
  trigger?: string;
  message?: string;
  variables: Record<string, unknown>;
  /** Their paths in the session. */
  files: string[];
}

/** What a human state asks, of whom, and with which choices. */
export function termsOf(state: State): Pick<PendingDecision, "title" | "instructions" | "approvers" | "transitions"> {
  const { title, instructions = "", approvers, transitions } = state;
  return { ...(title !== undefined && { title }), instructions, approvers, transitions };
}

/**
 * The park as `machine` has it, which is how a decision will be judged. It stays as it was stored if its state is no
 * longer a human one there.
 */
export function parkUnder(machine: Machine | undefined, pending: Pending): Pending {
  const edited = pending.channel === "decision" && editedConfirm(machine, pending);
  if (edited) return { ...pending, approvers: edited.by, approvals: { needed: edited.approvals, by: [] } };
  const state = machine?.states.get(pending.state);
  return pending.channel === "decision" && !pending.call && state?.type === "human"
    ? { ...pending, ...termsOf(state) }
    : pending;
}

/** Who is to approve a call today, if no rule on its tool asks those any more who were asked at the park. */
export function editedConfirm(
  machine: Machine | undefined,
  { call, rule, approvers }: PendingDecision,
): Extract<Confirm, { decider: "staff" }> | undefined {
  if (!machine || !call || rule === undefined) return undefined;
  const today = machine.rules.flatMap(({ tools, confirm, field }) =>
    confirm?.decider === "staff" && tools.includes(call.tool) ? { confirm, field } : [],
  );
  if (today.some(({ confirm }) => sameJson(confirm.by, approvers))) return undefined;
  return (today.find(({ field }) => field === rule) ?? today[0])?.confirm;
}
