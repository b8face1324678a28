import {
  applyPassage,
  applyShown,
  approvalsOf,
  giveBack,
  noteChanges,
  spend,
  voidApprovals,
  withFacts,
} from "./approvals.js";
import { applyAsk, applyConfirmation, noteParked } from "./confirmation.js";
import { applyBegin, applyRun, applySettled, applyUnsent, cutOffEffects, forgetOthersEffects } from "./effects.js";
import { applyAnswer, applyAnswered, applyCall, applyResult, closeBatch } from "./fold-calls.js";
import { applyChildReport, applyUsage } from "./fold-usage.js";
import type { Pending } from "./park.js";
import type { EndEntry, MoveEntry, SessionRecord, TurnEntry } from "./records.js";
import { applyRetry } from "./retry.js";
import { activeThread, emptySession, emptyThread, emptyVisit, emptyWork, hookKey, type Session } from "./session.js";

export function fold(sessionId: string, records: readonly SessionRecord[]): Session {
  const session = emptySession(sessionId);
  for (const record of records) apply(session, record);
  return session;
}

/** Needs nothing but the log: not the definition, not the clock. */
export function apply(session: Session, record: SessionRecord): void {
  session.updatedAt = record.ts ?? session.updatedAt;
  session.counts.records++;
  const { visit, work } = session;

  switch (record.type) {
    case "created":
      session.uid = record.uid;
      session.family = record.parent?.family ?? record.uid;
      session.workflow = record.workflow;
      session.parent = record.parent;
      session.principal = record.principal;
      session.createdAt = session.updatedAt;
      break;
    case "forked":
      applyFork(session, record);
      break;
    case "turn":
      applyTurn(session, record);
      break;
    case "message": {
      const { text, files, sender, aside } = record;
      session.agent.messages.push({
        role: "user",
        text,
        ...(files && { files }),
        ...(sender && { sender }),
        ...(aside && { aside }),
      });
      break;
    }
    case "note":
      activeThread(session).messages.push({ role: "runtime", note: record.kind, text: record.text });
      // A reminder after an empty or cut answer is not the one that stopping short earns.
      if (record.kind === "reminder" && activeThread(session).misfires === 0) visit.reminded = true;
      break;
    case "variables":
      noteChanges(session, record);
      for (const [name, variable] of Object.entries(record.set)) session.variables.set(name, variable);
      break;
    case "file":
      noteChanges(session, record);
      if (record.blob === null) session.files.delete(record.path);
      else session.files.set(record.path, { blob: record.blob, size: record.size });
      break;
    case "move":
      applyMove(session, record);
      break;
    case "usage":
      applyUsage(session, record);
      break;
    case "answer":
      applyAnswer(session, record);
      break;
    case "said":
      session.agent.messages.push({ role: "assistant", text: record.text, calls: [], aside: true });
      session.turn.said.push(record.text);
      session.turn.told = true;
      break;
    case "call":
      applyCall(session, record);
      break;
    case "ask":
      applyAsk(session, record);
      break;
    case "confirmation":
      applyConfirmation(session, record);
      break;
    case "cleared": {
      const call = work.calls.get(record.id);
      if (call) call.cleared = record;
      break;
    }
    case "begin":
      applyBegin(session, work.calls.get(record.id));
      break;
    case "spend":
      spend(session, record);
      break;
    case "give-back":
      giveBack(session, record);
      break;
    case "evidence-changed":
      for (const { shown } of approvalsOf(session)) if (shown.files.has(record.path)) shown.changed ??= record.path;
      break;
    case "settled":
      applySettled(session, record);
      break;
    case "result":
      applyResult(session, record);
      break;
    case "answered":
      applyAnswered(session, record.held === true);
      break;
    case "run":
      work.run = { script: record.script, trailLength: session.trail.length, grader: emptyThread() };
      if (record.script !== undefined) applyRun(session);
      break;
    case "ran":
      work.run = undefined;
      session.turn.steps++;
      break;
    case "hook":
      work.hooks.set(record.id, record);
      if (record.verdict === "correct") {
        visit.corrections.set(hookKey(record), (visit.corrections.get(hookKey(record)) ?? 0) + 1);
      }
      break;
    case "admitted":
      visit.admitted = true;
      break;
    case "failure":
      visit.failure ??= record.reason;
      break;
    case "child": {
      const call = work.calls.get(record.id);
      const number = ++session.counts.children;
      if (call) call.child = { sessionId: record.sessionId, workflow: record.workflow, number };
      break;
    }
    case "child-report":
      applyChildReport(session, record);
      break;
    case "summary":
      session.summary = { covers: record.covers, text: record.text };
      break;
    case "wait":
      visit.waiting = { reason: record.reason, resumeAt: record.resumeAt };
      visit.parks++;
      break;
    case "end":
      applyEnd(session, record);
      break;
    case "step":
      session.counts.steps++;
      session.turn.deferred = undefined;
      if (!session.agent.batch) session.work = emptyWork();
      break;
    case "deferred": {
      const { retryAt, cause } = record;
      session.turn.deferred = { since: session.turn.deferred?.since ?? session.updatedAt, retryAt, cause };
      break;
    }
    case "unsent":
      applyUnsent(session, work.calls.get(record.id));
      break;
    case "kept": {
      const { type, ts, ...kept } = record;
      session.received.push({ at: new Date(session.updatedAt).toISOString(), ...kept });
      break;
    }
    case "amended":
      session.pending = record.pending;
      session.turn.definition = record.definition;
      noteAsked(session, record.pending);
      session.turn.ending = { kind: "parked", pending: record.pending };
      break;
    case "output":
    case "raised":
    case "refused":
      break;
  }
}

function applyTurn(session: Session, record: TurnEntry): void {
  const { disposition, definition, key, contextId, recursionLimit, relay, trigger } = record;
  const opening = { at: session.updatedAt, trigger: trigger?.id };
  const said = disposition === "retry" ? session.turn.said : [];
  session.turn = { disposition, definition, key, contextId, recursionLimit, relay, opening, said, steps: 0 };
  session.agent.repeats = undefined;
  if (disposition === "retry") applyRetry(session);
  if (trigger?.entry !== undefined) session.trigger = { id: trigger.id, entry: trigger.entry };
  if (disposition === "reply") return;

  session.pending = undefined;
  session.visit.waiting = undefined;
  session.visit.brief = undefined;
  if (relay && session.agent.batch) session.agent.batch.held = false;
}

function applyMove(session: Session, move: MoveEntry): void {
  const { to, kind, reason, by } = move;
  session.trail.push({
    to,
    kind,
    ...(reason !== undefined && { reason }),
    ...(by !== undefined && { by }),
    ts: session.updatedAt,
  });
  if (kind === "reset") {
    for (const [name, { lock, ...unlocked }] of session.variables) {
      if (lock === "state") session.variables.set(name, unlocked);
    }
  }
  if (kind === "reset" || (kind === "trigger" && !move.stays)) session.askedPerson = false;
  if (kind === "on_error") session.turn.steps++;

  const admitted = move.stays ? session.visit.admitted : move.admitted === true;
  const attempt = move.stays && to !== session.trigger.entry ? session.visit.attempt : undefined;
  applyPassage(session, move);
  session.state = to;
  session.visit = { ...emptyVisit(), admitted, attempt, evidence: move.evidence ?? [] };
  session.agent.modelCalls = 0;
  session.agent.misfires = 0;
  session.agent.repeats = undefined;
}

function applyEnd(session: Session, record: EndEntry): void {
  const ending = withFacts(session, record.ending);
  applyShown(session, ending, record.mounted);
  session.turn.ending = ending;
  session.turn.unanswered = record.unanswered;
  const { key } = session.turn;
  // Cancelling a park ends its turn a second time.
  if (key !== undefined && !session.keys.has(key)) session.keys.set(key, session.counts.records);
  if (ending.kind === "parked") {
    session.pending = ending.pending;
    if (session.work.handoff) session.work.handoff.pending ??= ending.pending;
    if (ending.pending.seq !== session.counts.parks) {
      session.received = [];
      if (ending.pending.channel === "decision") session.counts.decisions++;
    }
    session.askedPerson ||= ending.pending.channel === "decision";
    session.counts.parks = ending.pending.seq;
    noteAsked(session, ending.pending);
    noteParked(session, ending.pending);
    return;
  }
  if (ending.kind === "failed" && ending.requested) session.cancelledAt = session.updatedAt;
  session.pending = undefined;
  cutOffEffects(session);
  if (ending.kind === "failed" && ending.code === "turn-cancelled") voidApprovals(session);
  closeBatch(session, session.agent);
  session.work = emptyWork();
}

function noteAsked(session: Session, pending: Pending): void {
  if (pending.channel === "decision" && !pending.child) session.asked.set(pending.seq, pending.approvers);
}

function applyFork(session: Session, record: Extract<SessionRecord, { type: "forked" }>): void {
  session.uid = record.uid;
  session.forkedFrom = record.from;
  session.principal = record.principal;
  session.createdAt = session.updatedAt;
  session.keys.clear();
  voidApprovals(session);
  forgetOthersEffects(session);
  session.turn = {
    ...session.turn,
    definition: record.definition,
    key: undefined,
    contextId: undefined,
    relay: undefined,
  };
  if (!session.agent.batch) return;

  // The original's unfinished children stay its own. The fork makes those calls again, and asks for its own approvals.
  for (const [id, call] of session.work.calls) if (!call.result) session.work.calls.delete(id);
  session.agent.batch.held = false;
  session.pending = undefined;
  const { steps } = session.turn;
  session.turn = {
    disposition: "turn",
    definition: record.definition,
    opening: { at: session.updatedAt },
    said: [],
    steps,
  };
  session.visit.brief = undefined;
}
