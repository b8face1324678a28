export type {
  AuditedCall,
  AuditedConversation,
  AuditHook,
  AuditOptions,
  AuditReport,
  AuditSetup,
} from "./audit/options.js";
export { ArchmaxError, ConfigurationError, InvalidInputError, LimitExceededError } from "./base/errors.js";
export { limits } from "./base/limits.js";
export type { McpServerOptions } from "./mcp/server-options.js";
export { ModelError, ModelNotConfiguredError } from "./model/errors.js";
export type { Model, ModelAnswer, ModelMessage, ModelRequest, Prices } from "./model/port.js";
export type { NotifyOptions } from "./notify/receivers.js";
export type { JudgedCall, PathAccess, PolicyRule } from "./policy/scope.js";
export type { Erasure, Kept } from "./runtime/care/removal.js";
export {
  GraphRecursionError,
  outcomeOfError,
  TurnAbandonedError,
  TurnCancelledError,
  TurnDeferredError,
  TurnSuspendedError,
} from "./runtime/errors.js";
export type { RunOptions } from "./runtime/input/send.js";
export type { Agent, InvokeConfig, InvokeInput } from "./sdk/agent.js";
export type { ForkOptions, RetryFilter, SessionControl, Settlement } from "./sdk/control.js";
export type { ExplainTarget, Explanation } from "./sdk/explain.js";
export type {
  Decision,
  Delivery,
  InputFile,
  InputMessage,
  SendInput,
  SendOptions,
  TriggerName,
  TurnInput,
} from "./sdk/inputs.js";
export { type AgentOptions, defineConfig, type LanguageModel, type ModelRole } from "./sdk/options.js";
export type { Runtime } from "./sdk/runtime.js";
export type { EventOptions, SessionEvent, TimelineStep } from "./sdk/session-events.js";
export type { SessionDetail, SessionExport, SessionFilter, Sessions } from "./sdk/sessions.js";
export type { Stats, StatsQuery, WorkflowStats } from "./sdk/stats.js";
export type { OutcomeOf, WorkflowOf } from "./sdk/typed-workflow.js";
export type { ResolvedSession, Workflow } from "./sdk/workflow.js";
export type { UnsettledCall } from "./session/effects.js";
export * from "./session/errors.js";
export type { RuntimeEvent } from "./session/events.js";
export type { HistoryMessage, NoteKind, SessionHistory, TrailStep } from "./session/history.js";
export type { Notice } from "./session/notices.js";
export type { Pending, PendingDecision, PendingInput } from "./session/park.js";
export type { Usage } from "./session/records.js";
export type { Outcome, SessionSummary } from "./session/views.js";
export type { InputsOf, ReturnsOf, ToolsOf, TriggerOf, VariablesOf, Workflows } from "./spec/declared.js";
export { type Diagnostic, WorkflowLoadError } from "./spec/diagnostics.js";
export type { Machine, State, Trigger } from "./spec/machine.js";
export { ClaimLostError, StoreError, StoreFormatError } from "./store/errors.js";
export type { Attention, SessionQuery, SessionStatus, SessionStore } from "./store/port.js";
export { openPostgresStore } from "./store/postgres/open.js";
export type { PostgresStoreOptions } from "./store/postgres/options.js";
export { openSqliteStore } from "./store/sqlite/index.js";
export { NothingDoneError, ReservedToolNameError } from "./tools/errors.js";
export type { HostTool, HostToolContext } from "./tools/host-tool.js";
export { UnknownWorkflowError } from "./workspace/errors.js";
export type { MountBackend, MountEntry, MountOption } from "./workspace/mounts.js";

// The runtime and its libraries load when the first one is made. A config file, a module of tools or a route that is
// not called needs only the names above.

/** Loads one workflow, with the workspace's config and `options` over it. */
export const createAgent: typeof import("./sdk/agent.js").createAgent = async (options) =>
  (await import("./sdk/agent.js")).createAgent(options);

/** Opens a whole workspace, with its config and `options` over it. */
export const createRuntime: typeof import("./sdk/runtime.js").createRuntime = async (options) =>
  (await import("./sdk/runtime.js")).createRuntime(options);
