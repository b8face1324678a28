import { withFacts } from "./approvals.js";
import { messageDetails } from "./attachments.js";
import { isForUser } from "./confirmation.js";
import { madeCall } from "./fold-calls.js";
import { usageOf } from "./fold-usage.js";
import type { AttachedFile, NoteKind } from "./history.js";
import type { Pending } from "./park.js";
import type {
  CallEntry,
  CallOrigin,
  ConfirmationEntry,
  Disposition,
  Ending,
  HookEntry,
  MoveEntry,
  ResultEntry,
  SessionRecord,
  Usage,
} from "./records.js";
import type { CallProgress, Session } from "./session.js";

/** `seq` rises along the stream that the event is read from. */
export type RuntimeEvent = EventBody & { ts: number; seq: number; sessionId?: string };

type Status = "ok" | "error";

interface CallFields {
  state: string;
  callId: string;
  tool: string;
  /** Absent on a model's call. */
  origin?: CallOrigin;
}

export type EventBody = StoredEvent | LiveEvent;

/** Read from the log, and so announced only once it is stored. */
export type StoredEvent =
  /** `key` is the idempotency key of its input. `relayedTo` is the choice of a decision that is for a child. */
  | { type: "turn-start"; workflow: string; disposition: Disposition; key?: string; relayedTo?: string }
  | { type: "turn-end"; state: string; kind: Ending["kind"]; code?: string; reason?: string; unanswered?: string }
  | { type: "turn-deferred"; state: string; retryAt: string; cause: string }
  | { type: "message"; text: string; files?: AttachedFile[]; sender?: string }
  | { type: "note"; kind: NoteKind; text: string }
  | { type: "state-enter" | "state-leave"; state: string }
  | { type: "advance"; from: string; to: string; kind: MoveEntry["kind"]; reason?: string }
  | { type: "state-error-routed"; state: string; to: string; reason?: string }
  | { type: "workflow-reset"; from: string; to: string; reason?: string }
  | { type: "raised"; state: string; code: string; reason: string }
  | { type: "parked"; state: string; channel: Pending["channel"]; pending: Pending }
  | { type: "decided"; state: string; to: string; by?: string; comment?: string }
  | { type: "delivered"; state: string; trigger: string }
  | { type: "agent-text" | "park-message"; state: string; text: string }
  | { type: "variables-set"; state: string; names: string[] }
  | { type: "title-set"; title: string }
  | ({ type: "tool-called"; args: unknown } & CallFields)
  | ({ type: "tool-blocked"; args: unknown; rule: string; reason: string } & CallFields)
  /** `text` is left out for the history, and for a long result that a script was given. */
  | ({ type: "tool-result"; status: Status; text?: string } & CallFields)
  /** An answer to a confirmation. After one approval of several the call still waits. */
  | ({ type: "confirmation" } & Omit<ConfirmationEntry, "type" | "id"> & Omit<CallFields, "origin">)
  | { type: "call-settled"; callId: string; tool: string; done: boolean; by?: string }
  | { type: "code-start"; state: string; script: string }
  | { type: "code-output"; state: string; line: string }
  | { type: "grader-start"; state: string }
  | { type: "code-result" | "grader-result"; state: string; status: Status; durationMs: number; reason?: string }
  | ({ type: "hook-result" } & Omit<HookEntry, "type" | "id">)
  | { type: "sub-workflow-start"; state: string; workflow: string; childSessionId: string }
  | { type: "sub-workflow-result"; state: string; workflow: string; childSessionId: string; status: Status }
  /** The counts are absent when the provider reported none. */
  | ({ type: "model-usage"; state: string; model: string } & Partial<Usage>)
  | { type: "summarised"; state: string; messages: number }
  /** `key` is the idempotency key of the input. */
  | { type: "firing-refused"; reason: string; key?: string }
  /** `at` is the last step that was copied. */
  | { type: "forked"; from: string; at: number };

/** Announced as it happens, to this process alone. */
export type LiveEvent =
  | { type: "model-start"; state: string; model: string; purpose: string }
  | { type: "agent-text-delta"; state: string; text: string }
  /** The deltas since the last `model-start` or `model-retry` are void. */
  | { type: "model-retry"; state: string; model: string; reason: string; delayMs: number }
  | { type: "model-fallback"; state: string; from: string; to: string; reason: string }
  /** `file` is set when it is one of the diagnostics of a workflow that has just been loaded. */
  | { type: "warning"; message: string; file?: string };

const LIVE_TYPES: ReadonlySet<string> = new Set<LiveEvent["type"]>([
  "model-start",
  "agent-text-delta",
  "model-retry",
  "model-fallback",
  "warning",
]);

export function isLive(event: EventBody): boolean {
  return LIVE_TYPES.has(event.type);
}

/** The events that a record stands for, given the session as it was before that record. */
export function eventsOf(session: Session, record: SessionRecord): StoredEvent[] {
  const { state } = session;
  switch (record.type) {
    case "turn": {
      const { disposition, key, trigger, relay } = record;
      const start = { type: "turn-start", workflow: session.workflow, disposition, ...(key && { key }) } as const;
      if (relay?.input.type === "decision") return [{ ...start, relayedTo: relay.input.target }];
      const events: StoredEvent[] = [start];
      if (disposition === "deliver" && trigger) events.push({ type: "delivered", state, trigger: trigger.id });
      // The message is recorded in the child that it is for. An answer to a confirmation has a record here as well.
      if (!session.parent && isForUser(session.pending)) return events;
      const text = relay && "message" in relay.input ? relay.input.message : undefined;
      return text ? [...events, { type: "message", text, ...messageDetails({ sender: relay?.sender }) }] : events;
    }
    case "message":
      return [{ type: "message", text: record.text, ...messageDetails(record) }];
    case "note":
      return session.work.run ? [] : [{ type: "note", kind: record.kind, text: record.text }];
    case "variables": {
      const names = Object.keys(record.set).filter((name) => name !== "trigger");
      const title = record.set.title?.value;
      const events: StoredEvent[] = names.length > 0 ? [{ type: "variables-set", state, names }] : [];
      return typeof title === "string" ? [...events, { type: "title-set", title }] : events;
    }
    case "move":
      return moveEvents(state, record);
    case "usage":
      return [{ type: "model-usage", state, model: record.model, ...(!record.estimated && usageOf(record)) }];
    case "answer":
      if (record.by === "grader" || record.cut || !record.text?.trim()) return [];
      return [{ type: record.by === "reply" ? "park-message" : "agent-text", state, text: record.text }];
    case "said":
      return [{ type: record.asks ? "park-message" : "agent-text", state, text: record.text }];
    case "call": {
      // A call that has rules to pass is announced once it has passed them.
      if (record.ruled) return [];
      const { tool, args } = madeCall(session, record);
      const call = { ...callFields(state, record, tool), args: record.input ?? args };
      return [record.blocked ? { type: "tool-blocked", ...call, ...record.blocked } : { type: "tool-called", ...call }];
    }
    case "cleared": {
      const call = session.work.calls.get(record.id);
      return call ? [{ type: "tool-called", ...callWithArguments(state, call) }] : [];
    }
    case "confirmation": {
      const { ts, id, ...answer } = record;
      return [{ ...answer, state, callId: id, tool: session.work.calls.get(id)?.tool ?? "" }];
    }
    case "result":
      return resultEvents(session, record);
    case "run":
      return [record.script ? { type: "code-start", state, script: record.script } : { type: "grader-start", state }];
    case "output":
      return record.lines.map((line) => ({ type: "code-output", state, line }));
    case "ran": {
      const type = session.work.run?.script ? "code-result" : "grader-result";
      const { durationMs, error } = record;
      return [
        { type, state, durationMs, ...(error === undefined ? { status: "ok" } : { status: "error", reason: error }) },
      ];
    }
    case "hook": {
      const { phase, script, verdict, reason } = record;
      return [{ type: "hook-result", state: record.state, phase, script, verdict, reason }];
    }
    case "child":
      return [{ type: "sub-workflow-start", state, workflow: record.workflow, childSessionId: record.sessionId }];
    case "summary":
      return [{ type: "summarised", state, messages: record.covers }];
    case "raised":
      return [
        { type: "raised", state, code: record.code, reason: record.reason },
        { type: "state-leave", state },
      ];
    case "end":
      return endEvents(session, withFacts(session, record.ending), record.unanswered);
    case "settled": {
      const { id, done, by } = record;
      return [{ type: "call-settled", callId: id, tool: session.effects.open.get(id)?.tool ?? "", done, by }];
    }
    case "deferred":
      return [{ type: "turn-deferred", state, retryAt: new Date(record.retryAt).toISOString(), cause: record.cause }];
    case "refused":
      return [{ type: "firing-refused", reason: record.reason, ...(record.key && { key: record.key }) }];
    case "forked":
      return [{ type: "forked", from: record.from.sessionId, at: record.from.step }];
    default:
      return [];
  }
}

function moveEvents(from: string, { to, kind, reason, by }: MoveEntry): StoredEvent[] {
  const enter: StoredEvent = { type: "state-enter", state: to };
  const after = (cause: StoredEvent): StoredEvent[] => [cause, { type: "state-leave", state: from }, enter];
  switch (kind) {
    case "trigger":
      return [enter];
    case "human":
      return after({ type: "decided", state: from, to, by, comment: reason });
    case "on_error":
      return after({ type: "state-error-routed", state: from, to, reason });
    case "reset":
      return after({ type: "workflow-reset", from, to, reason });
    default:
      return after({ type: "advance", from, to, kind, reason });
  }
}

function callFields(state: string, { id, made }: CallEntry, tool: string): CallFields {
  return { state, callId: id, tool, ...(made && { origin: made.origin }) };
}

function callWithArguments(state: string, { entry, tool, args }: CallProgress): CallFields & { args: unknown } {
  return { ...callFields(state, entry, tool), args: entry.input ?? args };
}

function resultEvents({ state, work }: Session, { id, error, text, blocked }: ResultEntry): StoredEvent[] {
  const call = work.calls.get(id);
  if (!call || call.entry.blocked) return [];
  const status = error ? "error" : "ok";
  const result: StoredEvent = { type: "tool-result", ...callFields(state, call.entry, call.tool), status, text };
  const isAnnounced = !call.entry.ruled || call.cleared;
  if (blocked) {
    const refusal: StoredEvent = { type: "tool-blocked", ...callWithArguments(state, call), ...blocked };
    return isAnnounced ? [result, refusal] : [refusal];
  }
  if (!isAnnounced) return [{ type: "tool-called", ...callWithArguments(state, call) }, result];
  if (!call.child) return [result];
  const { workflow, sessionId } = call.child;
  return [{ type: "sub-workflow-result", state, workflow, childSessionId: sessionId, status }, result];
}

function endEvents(session: Session, ending: Ending, unanswered: string | undefined): StoredEvent[] {
  const { state } = session;
  const last: StoredEvent = {
    type: "turn-end",
    state,
    kind: ending.kind,
    ...("code" in ending && { code: ending.code }),
    ...("reason" in ending && { reason: ending.reason }),
    ...(unanswered !== undefined && { unanswered }),
  };
  if (ending.kind !== "parked" || session.pending) return [last];
  return [{ type: "parked", state, channel: ending.pending.channel, pending: ending.pending }, last];
}
