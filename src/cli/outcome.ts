// The end of a turn, for a person: how it ended, what it used, and the command that takes it further.

import { isForUser } from "../session/confirmation.js";
import { nextApprover } from "../session/deciders.js";
import type { PendingDecision } from "../session/park.js";
import type { Usage } from "../session/records.js";
import { isFault } from "../session/retry.js";
import type { Outcome, SessionSummary } from "../session/views.js";
import { brief } from "./event-lines.js";
import { counted, figure, type Span, shellCommand, type Terminal } from "./terminal.js";

const SHOWN_FACT_CHARS = 4_000;

export function exitCodeOf({ kind }: Outcome): number {
  return kind === "completed" || kind === "parked" ? 0 : 1;
}

export function endingOf({ kind, state, exit, rejected, pending }: Outcome): Span[] {
  const place = state && ` in ${state}`;
  if (kind === "completed") return [["green", `✓ completed${place}`]];
  if (isForUser(pending)) return [["yellow", `⏸ awaiting the user's confirmation in ${pending.state}`]];
  if (pending?.channel === "decision") return [["yellow", `⏸ awaiting a decision in ${pending.state}`]];
  if (pending) return [["yellow", `⏸ awaiting input in ${pending.state}`], `: ${brief(pending.reason)}`];
  if (exit?.success === false) return [["red", `✗ failed${place} (${brief(exit.code)})`], `: ${exit.reason}`];
  return [["red", `✗ rejected${place}`], `: ${rejected}`];
}

export function usageOf(usage: Usage | undefined): string[] {
  if (!usage) return [];
  const { inputTokens, outputTokens, cacheReadTokens, costUsd } = usage;
  const cached = cacheReadTokens ? ` (${figure(cacheReadTokens)} cached)` : "";
  return [
    `${counted(inputTokens, "token")} in${cached}, ${figure(outputTokens)} out`,
    ...(costUsd === undefined ? [] : [`$${costUsd.toFixed(costUsd < 1 ? 4 : 2)}`]),
  ];
}

/** `archmax <name> <session> …`, in the same workspace. */
export function sessionCommand(
  root: string,
  name: string,
  sessionId: string,
  flags: string[] = [],
  words: string[] = [],
): string {
  const options = [...flags, ...(root === "." ? [] : ["--root", root])];
  const rest = sessionId.startsWith("-") ? [...options, "--", sessionId, ...words] : [sessionId, ...words, ...options];
  return shellCommand(["archmax", name, ...rest]);
}

/** What a parked session is waiting for, and the calls that wait to be settled. */
export function printPending(terminal: Terminal, session: Outcome | SessionSummary): void {
  const { pending, unsettled = [] } = session;
  for (const { id, tool, args, idempotencyKey } of unsettled) {
    const call = `${tool} ${brief(JSON.stringify(args))}`;
    terminal.line(["yellow", `  outcome unknown: `], call, ["dim", ` (call ${id}, idempotency key ${idempotencyKey})`]);
  }
  if (pending?.channel === "decision") {
    // The turn's reply has put the question to the user already.
    if (pending.decider !== "user" || !("reply" in session)) printQuestion(terminal, pending);
    for (const { at, by, trigger, message, variables, files } of pending.received ?? []) {
      const values = Object.entries(variables).map(([name, value]) => `${name} = ${JSON.stringify(value)}`);
      const parts = [trigger, message && JSON.stringify(message), ...values, ...files].filter(Boolean);
      terminal.line(["yellow", `  received ${at}${by ? ` from ${by}` : ""}: `], parts.join("; "));
    }
  }
  if (pending?.resumeAt) terminal.line(["dim", "  due: "], pending.resumeAt);
}

function printQuestion(terminal: Terminal, pending: PendingDecision): void {
  const { instructions, call, summary, facts, evidence, approvers, approvals } = pending;
  terminal.line(`  ${instructions.trim().replaceAll("\n", "\n  ")}`);
  if (call && summary !== undefined) terminal.line(["dim", "  call: "], `${call.tool} `, factOf(call.args));
  for (const [name, value] of Object.entries(facts)) terminal.line(["dim", `  ${name} = `], factOf(value));
  if (evidence.length > 0) terminal.line(["dim", "  evidence: "], evidence.join(", "));
  if (approvers.length > 0) terminal.line(["dim", "  approvers: "], approvers.join(", "));
  if (approvals && approvals.needed > 1) {
    const names = approvals.by.length > 0 ? ` (${approvals.by.join(", ")})` : "";
    terminal.line(["dim", "  approvals: "], `${approvals.by.length} of ${approvals.needed}${names}`);
  }
}

/** A fact is never shown in part, since the rest might be what matters. */
function factOf(value: unknown): Span {
  const json = JSON.stringify(value);
  return json.length <= SHOWN_FACT_CHARS
    ? json
    : ["yellow", `${counted(json.length, "character")}. Read them with 'archmax sessions <id> --json'.`];
}

function printSettleCommands(
  terminal: Terminal,
  root: string,
  { sessionId, unsettled = [] }: Outcome | SessionSummary,
): void {
  if (unsettled.length > 0) terminal.line("\nFind out whether each call took effect, and record it with one of:");
  for (const { id } of unsettled) {
    for (const flag of ["--done", "--not-done"]) {
      terminal.line(["cyan", `  ${sessionCommand(root, "settle", sessionId, [flag], [id])}`]);
    }
  }
}

export function printNextCommands(terminal: Terminal, root: string, session: Outcome | SessionSummary): void {
  const { sessionId, pending } = session;
  printSettleCommands(terminal, root, session);
  printRetryCommand(terminal, root, session);
  if (!pending) return;
  terminal.line("\nContinue with:");
  if (pending.channel === "input") {
    terminal.line(["cyan", `  ${sessionCommand(root, "reply", sessionId, [], ["your message"])}`]);
    const trigger = pending.resumeAt ? "timer" : "event";
    terminal.line(["cyan", `  ${sessionCommand(root, "deliver", sessionId, ["--trigger", trigger])}`]);
    return;
  }
  const approver = nextApprover(pending);
  const by = approver === undefined ? [] : ["--by", approver];
  for (const { to, description } of pending.transitions) {
    if (description) terminal.line(["dim", `  # ${brief(description)}`]);
    terminal.line([
      "cyan",
      `  ${sessionCommand(root, "decide", sessionId, ["--to", to, "--seq", String(pending.seq), ...by])}`,
    ]);
  }
}

function printRetryCommand(terminal: Terminal, root: string, session: Outcome | SessionSummary): void {
  const { sessionId, state, exit, rejected } = session;
  const hasFailed = exit?.success === false ? isFault({ kind: "failed", code: exit.code }) : rejected !== undefined;
  // A refused input ran no turn, and a child goes on only through its caller.
  if (!hasFailed || "issues" in session || state === "" || sessionId.includes("~")) return;
  terminal.line("\nOnce the cause is mended, go on from the step that failed with:");
  terminal.line(["cyan", `  ${sessionCommand(root, "retry", sessionId)}`]);
}
