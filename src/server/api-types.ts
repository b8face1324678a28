// The HTTP API as types alone, so that a browser can import it. Percent-encode each `:parameter` of a path.
import type { Identity, Role } from "../sdk/server-options.js";
import type { SessionEvent, TimelineStep } from "../sdk/session-events.js";
import type { SessionDetail } from "../sdk/sessions.js";
import type { PendingDecision } from "../session/park.js";
import type { Issue, Outcome, SessionSummary } from "../session/views.js";
import type { Diagnostic } from "../spec/diagnostics.js";
import type { JsonSchema, SignatureEntry, StateType, Transition } from "../spec/machine.js";
import type { SessionStatus } from "../store/port.js";

export type { HistoryMessage, TrailStep } from "../session/history.js";
export type { Pending, PendingInput } from "../session/park.js";
export type {
  Diagnostic,
  Identity,
  Issue,
  Outcome,
  PendingDecision,
  Role,
  SessionEvent,
  SessionStatus,
  SessionSummary,
  SignatureEntry,
  StateType,
  TimelineStep,
  Transition,
};

/**
 * Every route under `/v1` takes `Authorization: Bearer <token>`. Those that may answer `Accepted` take
 * `Idempotency-Key`, and answer so, with 202, when sent `Prefer: respond-async`. Any failure is an `ErrorBody`.
 */
export interface Routes {
  "GET /healthz": { response: { status: "ok" } };
  "GET /openapi.json": { response: JsonSchema };
  "GET /v1/me": { response: Identity };

  "GET /v1/workflows": { response: { workflows: WorkflowSummary[] } };
  "GET /v1/workflows/:slug": { response: WorkflowView };
  /** Callers and admins. A signature miss is a 422 whose `issues` name the variables. */
  "POST /v1/workflows/:slug/triggers/:id": { body: FiringBody; response: Outcome | Accepted };
  /** Signed by the trigger's connection, in place of a token. */
  "POST /hooks/:slug/:trigger": { body: unknown; response: Accepted };

  /** Approvers and admins: what this person may decide, oldest first. */
  "GET /v1/decisions": { query: DecisionQuery; response: { decisions: DecisionView[]; next?: string } };

  /** Newest first. */
  "GET /v1/sessions": { query: SessionsQuery; response: { sessions: SessionSummary[]; next?: string } };
  "GET /v1/sessions/:id": { response: SessionView };
  /** The whole timeline at once. Follow it with `events`, from `lastEventId`. */
  "GET /v1/sessions/:id/steps": { response: { steps: TimelineStep[]; lastEventId: number } };
  /** Server-sent events: `event` is the type, `data` the JSON, and `id` the `seq` of a stored one. */
  "GET /v1/sessions/:id/events": { query: EventsQuery; response: SessionEvent };
  "GET /v1/sessions/:id/files": { response: { files: FileEntry[] } };
  /** The bytes, as an attachment. It also serves the pending decision's evidence. */
  "GET /v1/sessions/:id/files/:path": { response: Uint8Array };
  /** Admins: the session as a case, with the fixtures that it refers to. */
  "GET /v1/sessions/:id/case": { response: CaseView };

  /** Approvers and admins. 409 when it has been decided already, 403 when it is someone else's to decide. */
  "POST /v1/sessions/:id/decision": { body: DecisionBody; response: Outcome | Accepted };
  "POST /v1/sessions/:id/deliveries": { body: DeliveryBody; response: Outcome | Accepted };
  /** A reply to a parked session; otherwise a next turn, with the last trigger and its required inputs. */
  "POST /v1/sessions/:id/messages": { body: MessageBody; response: Outcome | Accepted };
  "POST /v1/sessions/:id/cancel": { response: Outcome };
  /** Admins. Answers 201. A fork made in mid-turn carries on by itself. */
  "POST /v1/sessions/:id/fork": { body: ForkBody; response: SessionSummary };
}

export type ErrorCode =
  | "bad-request" // 400
  | "unauthenticated" // 401
  | "forbidden" // 403
  | "not-found" // 404
  | "conflict" // 409
  | "too-large" // 413
  | "invalid-input" // 422
  | "queue-full" // 429
  | "internal" // 500
  | "unavailable"; // 503

export interface ErrorBody {
  error: {
    code: ErrorCode;
    message: string;
    /** On a 422: each problem, with the `name` of its variable or body field where it has one. */
    issues?: Issue[];
  };
}

/** The input is stored, and will run. */
export interface Accepted {
  sessionId: string;
  status: "accepted";
}

/** Text as `content`, or any bytes as `base64`. */
export type FileBody = { name: string; content: string } | { name: string; base64: string };

interface Seeds {
  message?: string;
  variables?: Record<string, unknown>;
  /** By variable name. */
  files?: Record<string, FileBody>;
}

export interface FiringBody extends Seeds {
  sessionId?: string;
}

export interface DeliveryBody extends Seeds {
  /** Any id: it need not be declared. */
  trigger: string | { id: string };
  seq?: number;
}

export interface DecisionBody {
  to: string;
  comment?: string;
  /** The `pending.seq` that the decider saw. */
  seq?: number;
}

export interface MessageBody {
  message: string;
}

export interface ForkBody {
  /** The last step to keep, counted from 1. */
  at: number;
  sessionId?: string;
}

interface PageQuery {
  workflow?: string;
  /** 50 unless given. No page is longer than 200. */
  limit?: number;
  /** The `next` of the page before. */
  cursor?: string;
}

export interface SessionsQuery extends PageQuery {
  /** One `SessionStatus`, or several with commas between. */
  status?: string;
  /** The children of this session. Without it, an admin or a caller is given top-level sessions. */
  parent?: string;
  /** Admins: who started it. */
  principal?: string;
}

export interface DecisionQuery extends PageQuery {
  /** Admins: other people's decisions too. */
  all?: boolean;
}

export interface EventsQuery {
  /** The last `seq` seen. A `Last-Event-ID` header outranks it. */
  after?: number;
  /** `false` ends the stream at the last stored event. */
  follow?: boolean;
}

export interface FileEntry {
  path: string;
  size: number;
}

export interface DecisionView extends PendingDecision {
  sessionId: string;
  workflow: string;
  /** The session's title. `title` is the state's. */
  sessionTitle?: string;
  principal?: string;
  mayDecide: boolean;
}

/** One whose first firing waits for a free slot is `running` and `queued`, with no state and no steps. */
export interface SessionView extends SessionDetail {
  /** An input that was answered with 202 has not been taken yet, so the rest does not show it. */
  queued: boolean;
  children: Pick<SessionSummary, "sessionId" | "workflow" | "status" | "state" | "title">[];
  files: FileEntry[];
  /** What the person who asked may do to it, as it stands. */
  may: Record<"decide" | "message" | "deliver" | "cancel" | "fork" | "downloadCase", boolean>;
}

export interface CaseView {
  /** Paths are relative to the workflow's `tests/` folder. */
  path: string;
  yaml: string;
  fixtures: { path: string; base64: string }[];
}

export interface WorkflowSummary {
  slug: string;
  title?: string;
  disabled: boolean;
  /** `stale`: its files have errors, and the last good version is served. `invalid`: there is no good version. */
  status: "ok" | "stale" | "invalid";
  triggers: TriggerView[];
}

export interface WorkflowView extends WorkflowSummary {
  states: StateView[];
  /** What has been proved about it, each as a sentence. */
  guarantees: string[];
  /** Empty except for admins. */
  diagnostics: Diagnostic[];
  /** Admins only. */
  instructions?: string;
}

export interface TriggerView {
  id: string;
  entry: string;
  description?: string;
  requires: SignatureEntry[];
  returns: SignatureEntry[];
  schedule?: string;
  timezone?: string;
  connection?: string;
}

export interface StateView {
  slug: string;
  type: StateType;
  title?: string;
  summary?: string;
  /** Only admins are given the descriptions of a grader's transitions, which are its criteria. */
  transitions: Transition[];
  onError?: string;
  timeout?: { afterMs: number; to: string };
  /** Admins only. */
  detail?: StateDetail;
}

export interface StateDetail {
  instructions?: string;
  model?: string;
  /** The tools on offer, controls included. */
  tools: string[];
  /** One line for each limit on a tool's arguments or paths. */
  guards: string[];
  skills: string[];
  mounts: { mount: string; writable: boolean }[];
  requires: string[];
  locks: string[];
  budget: { maxTurns?: number; timeoutMs?: number; maxParks?: number };
  approvers: string[];
  evidence: string[];
  script?: { path: string; source: string };
  /** The paths of its hooks. */
  before: string[];
  after: string[];
}
