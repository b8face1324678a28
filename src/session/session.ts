import type { ModelFile, Opaque, ToolCall } from "../model/port.js";
import type { Variable, Variables } from "../policy/scope.js";
import type { ClockTape } from "../sandbox/port.js";
import type { NoteKind, TrailStep } from "./history.js";
import type { Parent } from "./input.js";
import type { KeptInput, Pending } from "./park.js";
import type {
  AskEntry,
  CallEntry,
  ChildReportEntry,
  ChosenMove,
  ClearedEntry,
  ConfirmationEntry,
  Disposition,
  Ending,
  ForkOrigin,
  HookEntry,
  MessageFile,
  Relay,
  ResultEntry,
  Spending,
  Usage,
} from "./records.js";

/** The fold of a session's log. Only `apply` changes it, in place, so that a step costs the same at any length. */
export interface Session {
  readonly id: string;
  uid: string;
  /** The uid of the session that it descends from, as a child or a fork, or else its own. They share their limits. */
  family: string;
  workflow: string;
  parent?: Parent;
  principal?: string;
  forkedFrom?: ForkOrigin;
  createdAt: number;
  updatedAt: number;
  /** How many records, whole steps, model tool calls, children, parks and parks for a decision there have been. */
  counts: { records: number; steps: number; calls: number; children: number; parks: number; decisions: number };

  state: string;
  /** The trigger of the last firing. A delivery does not change it. */
  trigger: { id: string; entry: string };
  /** By state, since the session last started from an entry state. */
  passed: Map<string, Passage>;
  /** By id, the effects that are running or unsettled; and how many effects there are that may have happened. */
  effects: { open: Map<string, Effect>; standing: number };
  /** Whether it has parked for a decision since it last started from an entry state. */
  askedPerson: boolean;
  /** When it was last cancelled. What was in line then is not run. */
  cancelledAt?: number;
  /** What has arrived during the pending decision. */
  received: KeptInput[];
  variables: Map<string, Variable>;
  files: Map<string, { blob: string; size: number }>;
  trail: TrailStep[];
  agent: Thread;
  briefs: Brief[];
  summary?: { covers: number; text: string };
  usedRepl: boolean;
  usage?: Usage;
  spent: Spending;
  /** By idempotency key, the number of records at the end of that turn. */
  keys: Map<string, number>;

  /** By seq, the approvers of each of its own decisions. An edit replaces those of the pending one. */
  asked: Map<number, string[]>;
  /** The park that the session stands in. A reply-only turn leaves it standing. */
  pending?: Pending;
  turn: TurnProgress;
  visit: Visit;
  work: Work;
}

export interface TurnProgress {
  disposition: Disposition;
  definition: string;
  key?: string;
  contextId?: string;
  recursionLimit?: number;
  relay?: Relay;
  opening: Opening;
  said: string[];
  /** Whether a move's message has told the person where things stand, with no answer of the agent's since. */
  told?: boolean;
  /** Counted against the recursion limit. */
  steps: number;
  /** Set from when the turn is put aside for an outage until its next step. */
  deferred?: { since: number; retryAt: number; cause: string };
  unanswered?: string;
  /** The effects whose outcome it has left unknown. */
  inDoubt?: Effect[];
  /** Absent while the turn runs. */
  ending?: Ending;
}

export interface Visit {
  /** That of the agent's last answer, until a turn opens. */
  brief?: Brief;
  admitted: boolean;
  evidence: string[];
  parks: number;
  reminded: boolean;
  /** By hook. */
  corrections: Map<string, number>;
  /** By workflow, the latest child and why it failed, if it did. */
  children: Map<string, { number: number; failure?: string }>;
  waiting?: { reason: string; resumeAt?: string };
  failure?: string;
  /** In a human state, once it has parked. */
  shown?: Shown;
  /** In a code state, once it has run. A follow-up keeps it, except at the trigger's entry. */
  attempt?: Attempt;
  /** Whether a call was refused because the session has not passed a gate that it stands behind. */
  ungated?: true;
}

/** The step in progress. It is all that an interrupted step needs in order to go on. */
export interface Work {
  calls: Map<string, CallProgress>;
  hooks: Map<string, HookEntry>;
  decision?: ChosenMove;
  /** That of a reply-only answer. */
  handoff?: Brief;
  /** By id, the variables as each script that has made a call was given them. */
  inputs: Map<string, Variables>;
  run?: { script?: string; trailLength: number; grader: Thread };
}

export interface CallProgress {
  entry: CallEntry;
  tool: string;
  args: unknown;
  /** What it counts as against an approval. */
  use: string;
  /** Set once it has begun, or if it repeats a call of an earlier run. */
  effect?: Effect;
  /** `position` is its place in the log, and so the order in which a script was given its answers. */
  result?: ResultEntry & { position: number };
  child?: { sessionId: string; workflow: string; number: number; report?: ChildReportEntry };
  /** Set once it has passed its rules. */
  cleared?: ClearedEntry;
  confirmation?: Confirmation;
  /** The park that showed its confirmation, or its child's. */
  parkedAs?: { seq: number; parkedAt: string; childSeq?: number };
}

/** What people have been asked about a call, and have answered. */
export interface Confirmation {
  /** The question that is open. */
  asking?: AskEntry;
  /** The last question about the call's present arguments. */
  shown?: AskEntry;
  /** Of the present arguments. `of` says who was asked. */
  approvals: { of: string; by?: string }[];
  refused?: ConfirmationEntry;
}

/** How a state was last left, if that was by one of its own transitions. */
export interface Passage {
  to: string;
  /** Set when a person chose the edge. */
  approval?: Approval;
}

export interface Approval {
  by?: string;
  /** Whether the edge was labelled `reject` or `refine` when it was chosen. */
  refuses: boolean;
  shown: Shown;
  /** By tool and then by use, the calls that were made. A use is one call by a model, or one run of a script. */
  uses: Map<string, Map<string, Set<string>>>;
}

/** What a decision is about, as it was at the park. */
export interface Shown {
  facts: Record<string, unknown>;
  /** The canonical paths of the evidence, and of the session's files that a fact names. */
  files: Set<string>;
  /** By path as the park lists it, the blob that holds a mount's file. `null` where there was none. */
  mounted: Map<string, string | null>;
  /** The targets of the `reject` and `refine` edges. */
  refusals: string[];
  /** The first fact or file that a model or an input has changed since. */
  changed?: string;
}

/** A call that has begun. It is the same effect when a later run of its code state makes the call again. */
export interface Effect {
  /** That of the first call. */
  id: string;
  tool: string;
  args: unknown;
  state: string;
  startedAt: number;
  idempotencyKey: string;
  use: string;
  outcome: "done" | "not-done" | "unknown";
  /** The call that is trying it now. `outcome` is that of the tries before. */
  runningAs?: string;
  answer?: Pick<ResultEntry, "text" | "blob">;
  error?: string;
  /** Whether an operator gave the outcome. */
  settled?: boolean;
  /** What a code state's script had read from the clock by then. */
  clock?: ClockTape;
}

/** The runs of a code state that follow one entry into it. */
export interface Attempt {
  /** The id of its first run. */
  id: string;
  /** The effects of this run, and those of earlier runs that this one has not come to. */
  made: Effect[];
  earlier: Effect[];
  /** What this run has read from the clock, up to its latest call. */
  clock: ClockTape;
}

/** Holds from one of the agent's answers until a turn opens, the session moves or it parks. */
export interface Brief {
  /** The index of that answer among the agent's messages. */
  from: number;
  state: string;
  /** The trigger whose returns were owed. */
  trigger: string;
  /** The same object for all of one turn. */
  opening: Opening;
  variables: string[];
  /** The park that a reply-only answer spoke of. */
  pending?: Pending;
  /** The final answers to calls whose stand-ins the agent had read at a park. */
  late?: { tool: string; text: string }[];
}

/** When a turn opened, and on which trigger if it was a firing or a delivery. */
interface Opening {
  at: number;
  trigger?: string;
}

/** A conversation with a model: the agent's, or one grader run's. */
export interface Thread {
  messages: Message[];
  /** In this visit. */
  modelCalls: number;
  /** By tool and arguments, the calls of the last message, and how many times running each has had its answer. */
  repeats?: Map<string, { tool: string; answer: string | undefined; times: number }>;
  /** Empty or cut answers in a row. */
  misfires: number;
  /** The last answer's calls, until all are answered. Their answers go at index `at`. */
  batch?: { calls: ToolCall[]; at: number; shown: number; held: boolean };
  /** For the next brief. */
  late?: Brief["late"];
}

/**
 * Immutable. A tool's `text` is absent where it is the session's history, and its `standIn` is what the agent read in
 * its place at a park. An `aside` passed between the runtime and the person, and is no turn of the model's.
 */
export type Message =
  | { role: "user"; text: string; files?: MessageFile[]; sender?: string; aside?: true }
  | { role: "assistant"; text: string; calls: ToolCall[]; opaque?: Opaque; aside?: true }
  | { role: "tool"; id: string; tool: string; text: string | undefined; files?: ModelFile[]; standIn?: string }
  | { role: "runtime"; note: NoteKind; text: string };

export function emptySession(id: string): Session {
  return {
    id,
    uid: "",
    family: "",
    workflow: "",
    createdAt: 0,
    updatedAt: 0,
    counts: { records: 0, steps: 0, calls: 0, children: 0, parks: 0, decisions: 0 },
    state: "",
    trigger: { id: "", entry: "" },
    passed: new Map(),
    effects: { open: new Map(), standing: 0 },
    askedPerson: false,
    asked: new Map(),
    received: [],
    variables: new Map(),
    files: new Map(),
    trail: [],
    agent: emptyThread(),
    briefs: [],
    usedRepl: false,
    spent: { modelCalls: 0, tokens: 0, costUsd: 0 },
    keys: new Map(),
    turn: { disposition: "turn", definition: "", opening: { at: 0 }, said: [], steps: 0 },
    visit: emptyVisit(),
    work: emptyWork(),
  };
}

export function emptyThread(): Thread {
  return { messages: [], modelCalls: 0, misfires: 0 };
}

export function emptyVisit(): Visit {
  return {
    admitted: false,
    evidence: [],
    parks: 0,
    reminded: false,
    corrections: new Map(),
    children: new Map(),
  };
}

export function emptyWork(): Work {
  return { calls: new Map(), hooks: new Map(), inputs: new Map() };
}

export function exists(session: Session): boolean {
  return session.counts.records > 0;
}

export function isRunning(session: Session): boolean {
  return exists(session) && session.turn.ending === undefined;
}

export function isGrading({ work: { run } }: Session): boolean {
  return run !== undefined && run.script === undefined;
}

/** The conversation that the state's model is in. */
export function activeThread(session: Session): Thread {
  return session.work.run?.grader ?? session.agent;
}

/** The variables that a script is given: for one that is being continued, those that it had the first time. */
export function variablesFor(session: Session, scriptId: string): Variables {
  return session.work.inputs.get(scriptId) ?? session.variables;
}

/** The calls whose child sessions have not finished, in call order. */
export function openChildCalls(session: Session): (CallProgress & Required<Pick<CallProgress, "child">>)[] {
  return [...session.work.calls.values()].flatMap((call) =>
    call.child && !call.result ? [{ ...call, child: call.child }] : [],
  );
}

export function hookKey(hook: Pick<HookEntry, "state" | "phase" | "script">): string {
  return `${hook.state} ${hook.phase} ${hook.script}`;
}
