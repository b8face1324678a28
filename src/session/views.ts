// What callers, scripts and the store are shown of a session.

import type { Attention, SessionHead, SessionStatus } from "../store/port.js";
import { messageDetails } from "./attachments.js";
import { attentionOf, textsOf } from "./attention.js";
import { isForUser } from "./confirmation.js";
import { type UnsettledCall, unsettledCalls } from "./effects.js";
import type { HistoryMessage, TrailStep } from "./history.js";
import type { Pending } from "./park.js";
import type { Disposition, Ending, ForkOrigin, Usage } from "./records.js";
import type { Message, Session } from "./session.js";

export type Exit = { success: true } | { success: false; code: string; reason: string };

/** What an outcome and a summary both say of a session. */
interface SharedFields {
  sessionId: string;
  workflow: string;
  state: string;
  exit?: Exit;
  /** Why the turn was rejected. */
  rejected?: string;
  parkedChannel?: "decision" | "input";
  pending?: Pending;
  variables: Record<string, { value: unknown; locked: boolean }>;
  /** The trigger's declared returns. */
  returns?: Record<string, unknown>;
  trail: TrailStep[];
  /** The calls that may or may not have taken effect, if there are any. `settle` records what became of one. */
  unsettled?: UnsettledCall[];
  /** The session's totals, its graders and children included. */
  usage?: Usage;
}

/** How a turn ended. */
export interface Outcome extends SharedFields {
  kind: Ending["kind"];
  disposition: Disposition | "resume";
  /** Whether `state` has no transitions. */
  terminal: boolean;
  /** Every text that the agent wrote in the turn, joined by a blank line. */
  reply: string;
  /** Why a message to a parked session got no reply. */
  unanswered?: string;
  /** Set when the firing was refused and nothing was stored: what was wrong, by variable where there is one. */
  issues?: Issue[];
}

export interface Issue {
  name?: string;
  message: string;
}

export interface SessionSummary extends SharedFields {
  status: SessionStatus;
  /** Why it needs someone, if it does. */
  attention?: Attention;
  title?: string;
  parentSessionId?: string;
  forkedFrom?: ForkOrigin;
  principal?: string;
  createdAt: string;
  updatedAt: string;
  /** While a running turn waits out an outage: when it is tried again, and what is down. */
  retryAt?: string;
  cause?: string;
  /** How many steps are stored. */
  steps: number;
}

export function statusOf({ turn: { ending } }: Session): SessionStatus {
  if (!ending) return "running";
  return ending.kind === "parked" ? `awaiting_${ending.pending.channel}` : ending.kind;
}

export function replyOf(session: Session): string {
  return session.turn.said.join("\n\n");
}

export function outcomeOf(session: Session, ending: Ending, terminal: boolean): Outcome {
  const { disposition, unanswered } = session.turn;
  return {
    kind: ending.kind,
    disposition,
    terminal,
    reply: replyOf(session),
    ...(unanswered !== undefined && { unanswered }),
    ...sharedFields(session, ending),
  };
}

export function summaryOf(session: Session): SessionSummary {
  const {
    pending,
    turn: { ending, deferred },
  } = session;
  const { status, attention, title, parentSessionId, principal } = headOf(session);
  return {
    // A park stands while a message to it is being answered.
    ...sharedFields(session, ending ?? (pending && { kind: "parked", pending })),
    ...(deferred && { retryAt: new Date(deferred.retryAt).toISOString(), cause: deferred.cause }),
    status,
    ...(attention && { attention }),
    ...(title !== undefined && { title }),
    ...(parentSessionId !== undefined && { parentSessionId }),
    ...(principal !== undefined && { principal }),
    ...(session.forkedFrom && { forkedFrom: { ...session.forkedFrom } }),
    createdAt: new Date(session.createdAt).toISOString(),
    updatedAt: new Date(session.updatedAt).toISOString(),
    steps: session.counts.steps,
  };
}

/** A copy, so that a caller who changes it changes nothing in the session. */
function sharedFields(session: Session, ending: Ending | undefined): SharedFields {
  const variables = Array.from(session.variables, ([name, { value, lock }]) => [
    name,
    { value: copyOf(value), locked: lock !== undefined },
  ]);
  const unsettled = unsettledCalls(session);
  return {
    sessionId: session.id,
    workflow: session.workflow,
    state: session.state,
    ...(ending && endingFields(ending, session)),
    variables: Object.fromEntries(variables),
    trail: session.trail.map((step) => ({ ...step })),
    ...(unsettled.length > 0 && { unsettled }),
    ...(session.usage && { usage: { ...session.usage } }),
  };
}

function endingFields(ending: Ending, { received }: Session): Partial<SharedFields> {
  switch (ending.kind) {
    case "completed":
      return { exit: { success: true }, ...(ending.returns && { returns: copyOf(ending.returns) }) };
    case "parked":
      return {
        parkedChannel: ending.pending.channel,
        pending: copyOf({ ...ending.pending, ...(received.length > 0 && { received }) }),
      };
    case "failed":
      return { exit: { success: false, code: ending.code, reason: ending.reason } };
    case "rejected":
      return { rejected: ending.reason };
  }
}

/** A deep copy of JSON data. */
export function copyOf<Value>(value: Value): Value {
  return typeof value === "object" ? JSON.parse(JSON.stringify(value)) : value;
}

export function headOf(session: Session): SessionHead {
  const title = session.variables.get("title")?.value;
  // A park on a child's behalf is found through the child, so that it is listed and woken once.
  const own = session.pending?.child ? undefined : session.pending;
  const asked = new Map(Array.from(session.asked.values(), (approvers) => [JSON.stringify(approvers), approvers]));
  return {
    sessionId: session.id,
    uid: session.uid,
    workflow: session.workflow,
    status: statusOf(session),
    state: session.state,
    title: typeof title === "string" ? title : undefined,
    parentSessionId: session.parent?.sessionId,
    principal: session.principal,
    createdAt: session.createdAt,
    updatedAt: session.updatedAt,
    approvers: own?.channel === "decision" ? own.approvers : undefined,
    confirming: isForUser(session.pending) ? session.pending.seq : undefined,
    parkedAt: own?.channel === "decision" ? Date.parse(own.parkedAt) : undefined,
    asked: asked.size > 0 ? [...asked.values()] : undefined,
    wakeAt: own?.resumeAt === undefined ? undefined : Date.parse(own.resumeAt),
    attention: attentionOf(session),
    texts: textsOf(session),
  };
}

export function messagesOf(session: Session): HistoryMessage[] {
  return session.agent.messages.map(historyMessage);
}

function historyMessage(message: Message): HistoryMessage {
  const { role, text = "" } = message;
  if (message.role === "tool") return { role, text, tool: message.tool, id: message.id };
  if (message.role === "runtime") return { role, text, note: message.note };
  if (message.role === "user") return { role, text, ...messageDetails(message) };
  if (message.calls.length === 0) return { role, text };
  return { role, text, toolCalls: message.calls.map(({ id, name, args }) => ({ id, name, args })) };
}

/** The answer of `archmax_get_history`: the session as it stood when the automated state was entered. */
export function historyJson(session: Session): string {
  return JSON.stringify({
    messages: messagesOf(session),
    trail: session.trail.slice(0, session.work.run?.trailLength),
  });
}
