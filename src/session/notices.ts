// What other systems are told of a session, worked out from the records that are committed with the telling.
import type { Attention } from "../store/port.js";
import { attentionOf } from "./attention.js";
import { isCancellation } from "./moves.js";
import type { PendingDecision } from "./park.js";
import type { Entry } from "./records.js";
import type { Session } from "./session.js";
import { replyOf } from "./views.js";

export const NOTICE_TYPES = ["decision.requested", "decision.ended", "turn.ended", "session.needs-attention"] as const;

export type NoticeType = (typeof NOTICE_TYPES)[number];

interface DecisionEnd {
  outcome: "decided" | "timed-out" | "withdrawn" | "cancelled";
  to?: string;
  by?: string;
  comment?: string;
}

interface About {
  sessionId: string;
  workflow: string;
  state: string;
  title?: string;
  parentSessionId?: string;
}

export type Notice = { timestamp: string } & (
  | { type: "decision.requested"; data: About & { pending: Omit<PendingDecision, "facts" | "evidence"> } }
  | { type: "decision.ended"; data: About & DecisionEnd & Pick<PendingDecision, "seq" | "decider"> }
  | { type: "turn.ended"; data: About & { kind: string; reply: string; returns?: Record<string, unknown> } }
  | { type: "session.needs-attention"; data: About & Attention & { detail?: string } }
);

/** What `noticesOf` must know of the session from before the records were applied. */
export interface Before {
  decision: PendingDecision | undefined;
  parks: number;
  attention: Attention | undefined;
  wasRunning: boolean;
}

export function beforeOf(session: Session): Before {
  const wasRunning = session.turn.ending === undefined;
  return { decision: ownDecision(session), parks: session.counts.parks, attention: attentionOf(session), wasRunning };
}

/** A child tells of its own decisions and of its calls of unknown outcome. Its caller tells the rest. */
export function noticesOf(before: Before, session: Session, entries: readonly Entry[]): Notice[] {
  const { turn, parent } = session;
  const timestamp = new Date(session.updatedAt).toISOString();
  const about = aboutOf(session);
  const notices: Notice[] = [];

  const ended = before.decision && !session.pending && endOf(before.decision, session, entries);
  if (before.decision && ended) {
    const { state, seq, decider } = before.decision;
    notices.push({ type: "decision.ended", timestamp, data: { ...about, state, seq, decider, ...ended } });
  }
  const decision = ownDecision(session);
  if (decision && decision.seq !== before.parks) {
    const { facts, evidence, ...pending } = decision;
    notices.push({ type: "decision.requested", timestamp, data: { ...about, pending } });
  }
  if (!parent && turn.ending && before.wasRunning && entries.some(({ type }) => type === "end")) {
    const returns = turn.ending.kind === "completed" ? turn.ending.returns : undefined;
    const data = { ...about, kind: turn.ending.kind, reply: replyOf(session), returns };
    notices.push({ type: "turn.ended", timestamp, data });
  }
  const attention = attentionOf(session);
  if (
    attention &&
    attention.reason !== before.attention?.reason &&
    (!parent || attention.reason === "outcome-unknown")
  ) {
    const detail = turn.deferred?.cause ?? (turn.ending && "reason" in turn.ending ? turn.ending.reason : undefined);
    notices.push({ type: "session.needs-attention", timestamp, data: { ...about, ...attention, detail } });
  }
  return notices;
}

function ownDecision({ pending }: Session): PendingDecision | undefined {
  return pending?.channel === "decision" && !pending.child ? pending : undefined;
}

/** Nothing, for one approval of the several that a call needs. */
function endOf({ approvals }: PendingDecision, { turn }: Session, entries: readonly Entry[]): DecisionEnd | undefined {
  for (const entry of entries) {
    if (entry.type === "move" && entry.kind === "human") {
      return { outcome: "decided", to: entry.to, by: entry.by, comment: entry.reason };
    }
    if (entry.type !== "confirmation" || entry.answer === "expired") continue;
    const { answer, by, comment, args } = entry;
    if (answer === "withdrawn") return { outcome: "withdrawn" };
    if (answer === "approved" && !args && approvals && approvals.by.length + 1 < approvals.needed) return undefined;
    return { outcome: "decided", to: answer === "approved" ? "approve" : "reject", by, comment };
  }
  return { outcome: isCancellation(turn.ending) ? "cancelled" : "timed-out" };
}

function aboutOf({ id, workflow, state, variables, parent }: Session): About {
  const title = variables.get("title")?.value;
  return {
    sessionId: id,
    workflow,
    state,
    ...(typeof title === "string" && { title }),
    parentSessionId: parent?.sessionId,
  };
}
