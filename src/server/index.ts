import type { Routes } from "./app.js";

export type { Engine, EngineFactory, EngineOptions, Schedule } from "../engine/port.js";
export type { Connection, Identity, Role } from "../sdk/server-options.js";
export type { SessionEvent, TimelineStep } from "../sdk/session-events.js";
export type { HistoryMessage, TrailStep } from "../session/history.js";
export type { Pending, PendingDecision, PendingInput } from "../session/park.js";
export type { Issue, Outcome, SessionSummary } from "../session/views.js";
export type { Diagnostic } from "../spec/diagnostics.js";
export type { SignatureEntry, StateType, Transition } from "../spec/machine.js";
export type { SessionStatus } from "../store/port.js";
export type { Routes } from "./app.js";
export { createServer, type Listener, listen, type Server, type ServerOptions } from "./create-server.js";
export type { ErrorBody, ErrorCode } from "./http-error.js";
export type { Accepted } from "./intake.js";
export type { DecisionView, FileEntry, SessionView } from "./routes/sessions.js";
export type {
  StateDetail,
  StateView,
  ToolView,
  TriggerView,
  WorkflowSummary,
  WorkflowView,
} from "./routes/workflows.js";
export type { TokenInfo, Tokens } from "./tokens.js";

export type FiringBody = Routes["POST /v1/workflows/:slug/triggers/:id"]["body"];
export type FileBody = NonNullable<FiringBody["files"]>[string];
export type DecisionBody = Routes["POST /v1/sessions/:id/decision"]["body"];
export type DeliveryBody = Routes["POST /v1/sessions/:id/deliveries"]["body"];
export type MessageBody = Routes["POST /v1/sessions/:id/messages"]["body"];
export type ForkBody = Routes["POST /v1/sessions/:id/fork"]["body"];
export type CaseView = Routes["GET /v1/sessions/:id/case"]["response"];
