// The stored format of a session's log. Released logs must fold for ever, so a field is never renamed or reused.
import type { ModelFile, Opaque, TokenUsage, ToolCall } from "../model/port.js";
import type { Variable } from "../policy/scope.js";
import type { ClockTape } from "../sandbox/port.js";
import type { Confirm } from "../spec/machine.js";
import type { NoteKind, TrailKind } from "./history.js";
import type { Firing, Parent, Resumption } from "./input.js";
import type { KeptInput, Pending, PendingDecision, PendingInput } from "./park.js";

/** An entry once it is in the log. `ts` is left out while the time is that of the record before. */
export type SessionRecord = Entry & { ts?: number };

export type Entry =
  | { type: "created"; uid: string; workflow: string; parent?: Parent; principal?: string }
  | { type: "forked"; uid: string; from: ForkOrigin; definition: string; principal?: string }
  | TurnEntry
  /** `sender` is set on a message that someone else sent into an end user's session. An `aside` is a yes. */
  | { type: "message"; text: string; files?: MessageFile[]; sender?: string; aside?: true }
  | { type: "note"; kind: NoteKind; text: string }
  | { type: "variables"; set: Record<string, Variable> }
  | { type: "file"; path: string; blob: string; size: number }
  | { type: "file"; path: string; blob: null }
  | MoveEntry
  | UsageEntry
  | AnswerEntry
  /** A move's message, which the person hears as the agent's text; or what `asks` the user to confirm a call. */
  | { type: "said"; text: string; asks?: true }
  | CallEntry
  | AskEntry
  | ConfirmationEntry
  | ClearedEntry
  /** A call that `waits` starts now, and may have an effect from here on. */
  | { type: "begin"; id: string }
  | ResultEntry
  /** A descendant's call has used this session's approvals, or has turned out to do nothing. */
  | ({ type: "spend" | "give-back" } & Use)
  /** A model is changing a file in a mount that was shown for one of this session's approvals. */
  | { type: "evidence-changed"; path: string }
  | SettledEntry
  /** A message's calls have all been answered; or, if `held`, all but those that wait for a person or a child. */
  | { type: "answered"; held?: true }
  | { type: "run"; script?: string }
  | { type: "output"; lines: string[] }
  | { type: "ran"; durationMs: number; error?: string }
  | HookEntry
  | { type: "admitted" }
  | { type: "failure"; reason: string }
  | { type: "child"; id: string; sessionId: string; workflow: string }
  | ChildReportEntry
  /** Stands in for the first `covers` messages in what the model reads. */
  | { type: "summary"; covers: number; text: string }
  | { type: "wait"; reason: string; resumeAt?: string }
  | { type: "raised"; code: string; reason: string }
  | EndEntry
  /** A firing that had been queued could not be taken when its turn came. */
  | { type: "refused"; reason: string; key?: string }
  /** The turn was put aside for an outage, in the middle of its step. */
  | { type: "deferred"; retryAt: number; cause: string }
  /** A call that had begun did not reach its tool, and will be made again. */
  | { type: "unsent"; id: string }
  | ({ type: "kept" } & Omit<KeptInput, "at">)
  /** An edit has changed who may make the pending decision. */
  | { type: "amended"; pending: Pending; definition: string }
  /** The records before it are whole steps. */
  | { type: "step" };

/** A file that came with a message. The model is shown those that have a media type, and told of the others. */
export type MessageFile = Omit<ModelFile, "mediaType"> & Partial<ModelFile>;

export interface ForkOrigin {
  sessionId: string;
  step: number;
}

export type Disposition = "turn" | "decide" | "reply" | "deliver" | "retry";

export interface TurnEntry {
  type: "turn";
  disposition: Disposition;
  /** The hash of the definition that the turn runs under. */
  definition: string;
  /** The firing's trigger. A delivery's has no entry state. */
  trigger?: { id: string; entry?: string };
  key?: string;
  /** The id under which the input's private context is kept until the turn ends. */
  contextId?: string;
  /** The caller's limit on steps, kept for whoever continues the turn. */
  recursionLimit?: number;
  relay?: Relay;
}

/** A decision or delivery on its way down to the parked descendant `target`, through the call `callId`. */
export interface Relay {
  callId: string;
  target: string;
  /** As on a message. */
  sender?: string;
  input: Firing | Resumption;
  /** Its place in the log, which tells it from the others that one park takes. */
  at?: number;
}

export interface MoveEntry {
  type: "move";
  to: string;
  kind: Exclude<TrailKind, "sub-workflow">;
  reason?: string;
  by?: string;
  /** On a person's decision: whether its edge was labelled `reject` or `refine`. If absent, the park says. */
  refuses?: boolean;
  evidence?: string[];
  /** The target's `before` hooks have already passed. */
  admitted?: true;
  /** A follow-up that opens where the session stands. */
  stays?: true;
}

export interface UsageEntry {
  type: "usage";
  model: string;
  tokens: [input: number, output: number, cacheRead?: number, cacheCreation?: number];
  costUsd?: number;
  /** The provider reported nothing. The figures count against the budget, and are never reported as usage. */
  estimated?: true;
}

export interface AnswerEntry {
  type: "answer";
  /** The agent's, unless it is a grader's or a reply-only call's. */
  by?: "grader" | "reply";
  text?: string;
  calls?: ToolCall[];
  opaque?: Opaque;
  cut?: true;
}

export type CallOrigin = "script" | "hook" | "check";

/** The intent to run a call, or its refusal. A script's calls have the ids `<script's id>.<n>`. */
export interface CallEntry {
  type: "call";
  id: string;
  /** A script's call as it was made. A model's is in its answer. */
  made?: { tool: string; args: unknown; origin: CallOrigin; clock?: ClockTape };
  /** What the tool is given, where substitution or canonical paths make it differ. */
  input?: Record<string, unknown>;
  blocked?: { rule: string; reason: string };
  /** A host tool's or a workflow's call has steps to pass before its `begin`. Without this, it began here. */
  waits?: true;
  /** The call of an earlier run of this code state that had the same tool and arguments. */
  repeats?: string;
  /** A rule names its tool, so it does not start until it is `cleared`. */
  ruled?: true;
}

/** A person is to be asked whether the call may run with these arguments. */
export interface AskEntry {
  type: "ask";
  id: string;
  args: Record<string, unknown>;
  summary?: string;
  confirm: Confirm;
  /** Where the rule is, if it is one of the session's own workflow. */
  rule?: string;
}

export interface ConfirmationEntry {
  type: "confirmation";
  id: string;
  answer: "approved" | "declined" | "withdrawn" | "expired";
  by?: string;
  comment?: string;
  /** What staff have approved in place of the arguments shown. */
  args?: Record<string, unknown>;
}

/** The call has passed its rules. If it is `counted`, that is in the same commit. */
export interface ClearedEntry {
  type: "cleared";
  id: string;
  counted?: true;
}

/** One call's claim on every approval that stands. `call` is its idempotency key. */
export interface Use {
  tool: string;
  use: string;
  call: string;
}

/** What an operator has found became of a call. */
export interface SettledEntry {
  type: "settled";
  id: string;
  done: boolean;
  result?: string;
  by?: string;
}

export interface ResultEntry {
  type: "result";
  id: string;
  error?: true;
  /** The tool has said that it did nothing. */
  undone?: true;
  /** A refusal that needed the call's files or its parsed arguments, and so came after the call was recorded. */
  blocked?: CallEntry["blocked"];
  /** The text, or the blob that holds it as JSON. The history has neither: it is read from the session again. */
  text?: string;
  blob?: string;
  /** The images and PDFs that the model is shown with it. */
  files?: ModelFile[];
  decision?: ChosenMove;
}

/** What the agent, a grader or a script has chosen to do next. */
export type ChosenMove =
  | { type: "advance"; to: string; reason: string; evidence?: string[]; message?: string }
  | { type: "raise"; code: string; reason: string }
  | { type: "reset"; to: string; reason: string }
  | { type: "wait"; reason: string; resumeAt?: string; message?: string };

export interface HookEntry {
  type: "hook";
  id: string;
  state: string;
  phase: "before" | "after";
  script: string;
  verdict: "ok" | "veto" | "correct" | "error";
  reason?: string;
}

export interface Usage extends TokenUsage {
  /** Only when prices are configured. */
  costUsd?: number;
}

/** What counts against a session's budget. */
export interface Spending {
  modelCalls: number;
  tokens: number;
  costUsd: number;
}

/** Where a child stood when control came back to its caller. `usage` and `spent` are the child's totals. */
export interface ChildReportEntry {
  type: "child-report";
  id: string;
  usage?: Usage;
  spent: Spending;
  parked?: { pending: Pending; reply: string };
  /** None of the child's calls can have had an effect. */
  idle?: true;
}

export interface EndEntry {
  type: "end";
  /** A decision's facts are stored only where they are a child's. The session's own are its variables at the park. */
  ending:
    | Exclude<Ending, { kind: "parked" }>
    | { kind: "parked"; pending: PendingInput | (Omit<PendingDecision, "facts"> & Partial<PendingDecision>) };
  /** Why a message to the parked session got no reply. */
  unanswered?: string;
  /** Copies of the evidence that lies in a mount. */
  mounted?: { path: string; blob: string | null }[];
}

export type Ending =
  | { kind: "completed"; returns?: Record<string, unknown> }
  | { kind: "parked"; pending: Pending }
  /** `requested` marks a cancel of the session itself, not only of one sender's turn, and `by` who asked. */
  | { kind: "failed"; code: string; reason: string; requested?: true; by?: string }
  | { kind: "rejected"; reason: string };
