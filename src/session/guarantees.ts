// Holds a session to its workflow's guarantees, going by its own log. The proof covers one definition and one unbroken
// session; this covers edits, forks and cancels, how often a decision is used, and that its facts stay as they were shown.
import { quoted } from "../base/text.js";
import { refuse } from "../policy/areas.js";
import { statesLeadingTo } from "../policy/guarantees.js";
import type { HostPolicy, Refusal } from "../policy/scope.js";
import { sameJson } from "../policy/variables.js";
import { describeGuarantee } from "../spec/check-guarantees.js";
import type { Definition, Guarantee, Machine, Milestone } from "../spec/machine.js";
import { meets } from "../spec/routes.js";
import { READING_TOOLS, WORKFLOW_TOOL_PREFIX } from "../spec/tool-names.js";
import { approvalsOf, filesNamedBy } from "./approvals.js";
import type { Approval, Passage, Session, Shown } from "./session.js";

/** A decision that admits a call which has not been made. */
export interface UnspentApproval {
  tool: string;
  /** The human state. */
  state: string;
  by?: string;
}

/** What no model and no input may change just now. The files are canonical paths. */
export interface Frozen {
  variables: ReadonlySet<string>;
  files: ReadonlySet<string>;
}

const NOTHING_FROZEN: Frozen = { variables: new Set(), files: new Set() };

/** Why a guarantee on `tool` rules out a call now. `use` is what the call counts as, unless the tool only reads. */
export function refuseTool(session: Session, machine: Machine, tool: string, use?: string): Refusal | undefined {
  for (const guarantee of machine.guarantees) {
    if (guarantee.tool !== tool) continue;
    for (const milestone of guarantee.after) {
      const passage = session.passed.get(milestone.state);
      if (!isMet(machine, milestone, passage)) return broken(machine, guarantee, milestone);
      const refusal = passage.approval && refuseUse(guarantee, milestone, passage.approval, use);
      if (refusal) return refusal;
    }
  }
  return undefined;
}

function refuseUse(
  { tool = "", calls }: Guarantee,
  { state }: Milestone,
  approval: Approval,
  use?: string,
): Refusal | undefined {
  const uses = approval.uses.get(tool);
  if (use !== undefined && uses && !uses.has(use) && uses.size >= calls) {
    const admitted = calls === 1 ? `one call of '${tool}', which has` : `${calls} calls of '${tool}', which have`;
    return refuse(
      "approval.spent",
      `the decision at '${state}' admitted ${admitted} been made. Do not repeat it: another call needs a new decision there`,
    );
  }
  const { changed } = approval.shown;
  return changed === undefined
    ? undefined
    : refuse(
        "guarantee.broken",
        `'${changed}' has changed since the decision at '${state}', so '${tool}' needs a new one`,
      );
}

/** Why a guarantee rules out acting in the session's state or, given `to`, taking the edge that leads there. */
export function refuseState(session: Session, machine: Machine, to?: string): Refusal | undefined {
  for (const guarantee of machine.guarantees) {
    const isAhead = to !== undefined && guarantee.state === to;
    if (!isAhead && guarantee.state !== session.state) continue;
    const unmet = guarantee.after.find((milestone) => {
      const passage = isAhead && milestone.state === session.state ? { to } : session.passed.get(milestone.state);
      return !isMet(machine, milestone, passage);
    });
    if (unmet) return broken(machine, guarantee, unmet);
  }
  return undefined;
}

/** An edit cannot turn a refusal, or a move that no person made, into an approval. */
function isMet(machine: Machine, milestone: Milestone, passage: Passage | undefined): passage is Passage {
  const state = machine.states.get(milestone.state);
  if (!state || !passage || !meets(milestone, state, passage.to)) return false;
  return passage.approval ? milestone.to !== undefined || !passage.approval.refuses : state.type !== "human";
}

function broken(machine: Machine, guarantee: Guarantee, { state }: Milestone): Refusal {
  const lack =
    machine.states.get(state)?.type === "human"
      ? `no such decision stands in this session (a fork inherits none, and a cancel voids it)`
      : "this session did not come that way";
  return refuse(
    "guarantee.broken",
    `${describeGuarantee(guarantee)}, and ${lack}. The work has to start again at the entry and pass '${state}'`,
  );
}

/** The facts and files of the pending decision, and of each one that still admits a call which can be reached. */
export function frozenIn(session: Session, definition: Definition, essentialTools: readonly string[]): Frozen {
  const pending = session.pending && session.visit.shown ? [session.visit.shown] : [];
  const approved = usable(session, definition, essentialTools).map(({ approval }) => approval.shown);
  const shown = [...pending, ...approved, ...(session.parent?.approved ? [inputsOf(session, definition.machine)] : [])];
  if (shown.length === 0) return NOTHING_FROZEN;
  return {
    variables: new Set(shown.flatMap(({ facts }) => Object.keys(facts))),
    files: new Set(shown.flatMap(({ files }) => [...files])),
  };
}

/** What a child was handed. */
function inputsOf(session: Session, { triggers }: Machine): Pick<Shown, "facts" | "files"> {
  const { requires = [], returns = [] } = triggers.get(session.trigger.id) ?? {};
  const handed = requires.filter(({ name }) => !returns.some((entry) => entry.name === name));
  const facts = Object.fromEntries(handed.map(({ name }) => [name, session.variables.get(name)?.value]));
  return { facts, files: new Set(filesNamedBy(session, facts)) };
}

/** The frozen variables to which `values` gives another value. */
export function frozenAmong(session: Session, frozen: Frozen, values: Record<string, unknown>): string[] {
  const isChanged = (name: string): boolean => !sameJson(session.variables.get(name)?.value, values[name]);
  return Object.keys(values).filter(
    (name) => frozen.variables.has(name) && values[name] !== undefined && isChanged(name),
  );
}

export function refuseFrozen(names: readonly string[]): Refusal {
  return refuse(
    "approval.frozen",
    `${quoted(names)} must stay as shown to the person who decides, until the approved call has been made. Use another name, or have the work reviewed again`,
  );
}

/** With `calls: unlimited`, an approval is unspent until its first call. */
export function unspentApprovals(
  session: Session,
  definition: Definition,
  host: { policy: Pick<HostPolicy, "essentialTools">; tools: ReadonlyMap<string, { readOnly: boolean }> },
): UnspentApproval[] {
  return usable(session, definition, host.policy.essentialTools).flatMap(({ tool, calls, state, approval }) => {
    const isCounted = !READING_TOOLS.has(tool) && !host.tools.get(tool)?.readOnly;
    const isUnspent = (approval.uses.get(tool)?.size ?? 0) < (Number.isFinite(calls) ? calls : 1);
    return isCounted && isUnspent ? [{ tool, state, ...(approval.by !== undefined && { by: approval.by }) }] : [];
  });
}

/** Each approval under which a guaranteed call could still be made, with no new decision at its state. */
function usable(
  session: Session,
  definition: Definition,
  essentialTools: readonly string[],
): { tool: string; calls: number; state: string; approval: Approval }[] {
  const { machine } = definition;
  if (machine.guarantees.length === 0 || approvalsOf(session).length === 0) return [];
  // Its next message starts at the entry.
  if (session.turn.ending?.kind === "completed" && machine.states.get(session.state)?.type === "code") return [];

  return machine.guarantees.flatMap(({ tool, calls, after }) =>
    after.flatMap((milestone) => {
      const { state } = milestone;
      const passage = session.passed.get(state);
      if (tool === undefined || !isMet(machine, milestone, passage) || !passage.approval) return [];
      const { approval } = passage;
      const uses = approval.uses.get(tool);
      const isInUse = uses?.has(session.visit.attempt?.id ?? "") || isUnderWay(session, tool);
      const hasRoom = !uses || uses.size < calls || isInUse;
      const isReachable = statesLeadingTo(definition, essentialTools, tool, state).has(session.state);
      return hasRoom && isReachable && approval.shown.changed === undefined ? [{ tool, calls, state, approval }] : [];
    }),
  );
}

/** A call has spent its approval before its tool has read what it needs, and so has a call that a child is making. */
function isUnderWay({ effects }: Session, tool: string): boolean {
  return [...effects.open.values()].some(
    (effect) =>
      effect.runningAs !== undefined && (effect.tool === tool || effect.tool.startsWith(WORKFLOW_TOOL_PREFIX)),
  );
}
