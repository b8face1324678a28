import { Lane } from "../base/lane.js";
import { blockedText } from "../policy/areas.js";
import { pathGate } from "../policy/judge.js";
import type { Denials, Scope } from "../policy/scope.js";
import { approvalsOf } from "../session/approvals.js";
import { type Frozen, frozenIn, refuseFrozen } from "../session/guarantees.js";
import type { Input } from "../session/input.js";
import { stateOf } from "../session/next-step.js";
import type { Session } from "../session/session.js";
import type { Outcome } from "../session/views.js";
import type { Definition, Machine, State, Trigger } from "../spec/machine.js";
import { openFiles } from "../tools/files/open-files.js";
import type { Answer, Call, CallSource } from "./calls/call.js";
import type { Host } from "./host.js";
import { type Journal, readBlob } from "./log/journal.js";
import type { TurnTrace } from "./trace.js";

const DEFAULT_RECURSION_LIMIT = 400;
const CHILDREN_AT_ONCE = 4;
const NO_DENIALS: Denials = { tools: [], skills: [], mounts: [] };

export interface TurnOptions {
  recursionLimit?: number;
  /** The turn that delegated to this one, and its call. */
  caller?: { turn: Turn; callId: string };
  /** Whether its sender is waiting for the outcome. */
  isAwaited?: boolean;
  /** What a child starts under: the definition in its caller's. */
  definition?: Definition;
}

/** A turn that has ended, and what it threw if it did. */
export interface EndedTurn {
  outcome: Outcome;
  thrown?: { error: unknown };
}

/** A script makes calls, and a call runs a child's turns. These lead back up, so they are passed in and not imported. */
export interface Recursion {
  dispatch(turn: Turn, source: CallSource, call: Call): Promise<Answer | undefined>;
  catchUp(journal: Journal, options: TurnOptions): Promise<EndedTurn | undefined>;
  startTurn(journal: Journal, input: Input, options: TurnOptions): Promise<EndedTurn>;
}

/** What the steps of one running turn share. Nothing here needs to survive the process. */
export class Turn {
  readonly host: Host;
  readonly journal: Journal;
  readonly session: Session;
  readonly definition: Definition;
  readonly machine: Machine;
  readonly recursionLimit: number;
  readonly caller: TurnOptions["caller"];
  readonly recursion: Recursion;
  readonly isAwaited: boolean;

  /** Built-in tools take turns in call order, so that none sees or loses half of another's write. */
  readonly builtIns = new Lane(1);
  readonly moves = new Lane(1);
  readonly ruledCalls = new Lane(1);
  /** How many checks have been run. */
  checks = 0;
  readonly childSlots: Lane;
  /** The children whose spending is not in this session's log yet, by call id. */
  readonly children = new Map<string, Turn>();
  /** Calls that the turn must see out before it ends. */
  readonly calls = new Set<Promise<unknown>>();
  modelCallsInFlight = 0;
  /** Set when a descendant has run into this session's budget. */
  overspent: string | undefined;
  /** Whether a host tool, a mount or a child has been touched. */
  acted = false;
  trace: TurnTrace | undefined;
  /** The input's private context. A child has its caller's. */
  context: Record<string, unknown> | undefined;
  /** When this process took up the grader's run or the script that is under way, by the journal's clock. */
  runStartedAt: number;

  constructor(journal: Journal, definition: Definition, options: TurnOptions, recursion: Recursion) {
    this.recursion = recursion;
    this.isAwaited = options.isAwaited === true;
    this.host = journal.host;
    this.journal = journal;
    this.runStartedAt = journal.clock.now();
    this.session = journal.session;
    this.definition = definition;
    this.machine = definition.machine;
    this.recursionLimit = options.recursionLimit ?? this.session.turn.recursionLimit ?? DEFAULT_RECURSION_LIMIT;
    this.childSlots = new Lane(this.host.sequential ? 1 : CHILDREN_AT_ONCE);
    this.caller = options.caller;
    this.context = this.caller?.turn.context;
    this.caller?.turn.children.set(this.caller.callId, this);
  }

  get signal(): AbortSignal {
    return this.journal.signal;
  }

  get state(): State {
    return stateOf(this.session, this.machine);
  }

  /** The trigger whose returns are owed, unless an edit has removed it. */
  get trigger(): Trigger | undefined {
    return this.machine.triggers.get(this.session.trigger.id);
  }

  /** This turn, and then each caller's that is waiting for it. */
  get lineage(): Turn[] {
    return [this, ...(this.caller?.turn.lineage ?? [])];
  }

  frozen(): Frozen {
    return frozenIn(this.session, this.definition, this.host.policy.essentialTools);
  }

  /** A mount is shared with the callers. */
  isFrozenFile(path: string): boolean {
    if (!this.host.mounts.isMounted(path)) return this.frozen().files.has(path);
    return this.lineage.some((turn) => this.#namesOf(path, turn.frozen().files).length > 0);
  }

  /** A mount's changes are not in the log, so one that a model makes to what was shown for an approval is noted there. */
  noteMountChange(path: string): void {
    for (const { session, journal } of this.host.mounts.isMounted(path) ? this.lineage : []) {
      const shown = approvalsOf(session).flatMap(({ shown }) => (shown.changed === undefined ? [...shown.files] : []));
      for (const file of this.#namesOf(path, new Set(shown)))
        journal.record([{ type: "evidence-changed", path: file }]);
    }
  }

  /** A link in a mount gives a file a second name. */
  #namesOf(path: string, files: ReadonlySet<string>): string[] {
    const real = (name: string): string => this.host.mounts.realPath(name) ?? name;
    return [...files].filter((file) => real(file) === real(path));
  }

  scope(role: Scope["role"]): Scope {
    return scopeOf(this.host, this.machine, this.state, role, this.session);
  }

  files(scope: Scope, tool: string, args?: Record<string, unknown>): ReturnType<typeof openFiles> {
    const governed = pathGate(scope, tool, this.session.variables, args);
    const gate: typeof governed = (path, access) => {
      const refusal = governed(path, access);
      if (refusal !== undefined || !(access === "write" || access === "remove") || !isDrivenByModel(scope))
        return refusal;
      if (this.isFrozenFile(path)) return blockedText(refuseFrozen([path]));
      this.noteMountChange(path);
      return undefined;
    };
    return openFiles({
      sessionFiles: this.session.files,
      readBlob: this.journal.readBlob,
      mounts: this.host.mounts,
      gate,
    });
  }

  runtimeFiles(): ReturnType<typeof openFiles> {
    return this.files(this.scope("hook"), "read_file");
  }
}

/** Code states and hooks are the author's own code. Whatever else makes a call does as a model says. */
export function isDrivenByModel({ role, state }: Scope): boolean {
  return role === "interpreter" || (role === "state" && state.type !== "code");
}

/** A session's files and the mounts as the runtime itself may read them, outside a turn. */
export function storedFiles(
  host: Host,
  session: Pick<Session, "files" | "variables" | "parent">,
  machine: Machine,
  state: State,
  read: Journal["readBlob"] = (hash) => readBlob(host.store, hash),
): ReturnType<typeof openFiles> {
  const gate = pathGate(scopeOf(host, machine, state, "hook", session), "read_file", session.variables);
  return openFiles({ sessionFiles: session.files, readBlob: read, mounts: host.mounts, gate });
}

const sharedScopes = new WeakMap<State, Partial<Record<Scope["role"], Scope>>>();

/** Sessions with no inherited denials share their scopes, and so all that is cached on them. */
export function scopeOf(
  host: Host,
  machine: Machine,
  state: State,
  role: Scope["role"],
  session: Pick<Session, "parent">,
): Scope {
  const inherited = session.parent?.denials ?? NO_DENIALS;
  if (Object.values(inherited).some((list) => list.length > 0)) {
    return { machine, state, role, inherited, host: host.policy };
  }
  const scopes = sharedScopes.get(state) ?? {};
  sharedScopes.set(state, scopes);
  const shared = scopes[role];
  scopes[role] = shared?.host === host.policy ? shared : { machine, state, role, inherited, host: host.policy };
  return scopes[role];
}
