import { limits } from "../base/limits.js";
import type { Machine, State } from "../spec/machine.js";
import { factsOf } from "./approvals.js";
import { isForUser, parkOfCalls } from "./confirmation.js";
import { type Pending, parkUnder, termsOf } from "./park.js";
import { activeThread, isGrading, type Session, type Thread } from "./session.js";

export type NextStep =
  /** Run the `before` hooks of a state that was not entered by an advance. */
  | { type: "admit" }
  | { type: "ask" }
  | { type: "calls" }
  | { type: "code" }
  | { type: "grader" }
  /** The model has ended its message without a call, or a grader has decided. */
  | { type: "finish" }
  | { type: "fail"; reason: string }
  /** `speak` asks for the reply-only model call first. */
  | { type: "park"; pending: Pending; speak: boolean };

const MAX_MISFIRES = 3;

/** What happens next in a running turn. A resumed turn asks the same question and gets the same answer. */
export function nextStep(session: Session, machine: Machine): NextStep {
  const { agent, visit, pending } = session;
  if (pending) {
    const speak = agent.messages.at(-1)?.role === "user";
    return { type: "park", pending: pending.child ? pending : parkUnder(machine, pending), speak };
  }
  const state = stateOf(session, machine);

  if (isGrading(session)) {
    const grader = activeThread(session);
    // It ends the moment that the grader has decided, with no further model call.
    const settled = !grader.batch && (session.work.decision || visit.failure !== undefined);
    return settled ? { type: "finish" } : nextInThread(grader, state);
  }
  if (agent.batch) {
    const waiting = agent.batch.held ? parkOfCalls(session) : undefined;
    return waiting ? park(session, waiting) : { type: "calls" };
  }
  if (visit.failure !== undefined) return { type: "fail", reason: visit.failure };
  if (!visit.admitted && state.before.length > 0) return { type: "admit" };
  if (visit.waiting) return park(session, { channel: "input", state: state.slug, ...visit.waiting, ...stamp(session) });

  switch (state.type) {
    case "human":
      return park(session, decisionPark(session, state));
    case "agent":
      return nextInThread(agent, state);
    default:
      return { type: state.type };
  }
}

/** The loop that an agent and a grader share: ask, run the calls, ask again. */
function nextInThread(thread: Thread, state: State): NextStep {
  if (thread.batch) return { type: "calls" };
  if (thread.messages.findLast((message) => !("aside" in message))?.role === "assistant") return { type: "finish" };
  const name = `${state.type} state '${state.slug}'`;
  const { maxTurns = Number.POSITIVE_INFINITY } = state.budget;
  if (thread.modelCalls >= maxTurns) {
    return { type: "fail", reason: `${name} spent its budget.maxTurns of ${maxTurns} model calls` };
  }
  if (thread.misfires >= MAX_MISFIRES) {
    return {
      type: "fail",
      reason: `${name} got ${MAX_MISFIRES} empty or cut-off answers in a row from the model, or calls written as text`,
    };
  }
  for (const { tool, times } of thread.repeats?.values() ?? []) {
    if (times < limits.repeatedCalls) continue;
    return {
      type: "fail",
      reason: `${name} made the same call of ${tool} ${times} times running, with the same answer`,
    };
  }
  return { type: "ask" };
}

export function stateOf(session: Session, machine: Machine): State {
  return stateNamed(machine, session.state);
}

export function stateNamed(machine: Machine, slug: string): State {
  const state = machine.states.get(slug);
  if (!state) throw new Error(`Workflow '${machine.slug}' has no state '${slug}'`);
  return state;
}

export function isTerminal(state: State): boolean {
  return state.transitions.length === 0;
}

function park(session: Session, pending: Pending): NextStep {
  const isNew = pending.seq !== session.counts.parks;
  return { type: "park", pending, speak: isNew && owesHandoff(session, pending) };
}

/** Whether the park makes a reply-only call. A child says nothing: the top-level session speaks for it. */
export function owesHandoff(session: Session, pending: Pending): boolean {
  if (isForUser(pending)) return false;
  return !session.parent && !session.turn.told && (pending.channel === "decision" || session.turn.said.length === 0);
}

function stamp(session: Session): { seq: number; parkedAt: string } {
  return { seq: session.counts.parks + 1, parkedAt: new Date(session.updatedAt).toISOString() };
}

function decisionPark(session: Session, state: State): Pending {
  const { slug, timeout } = state;
  return {
    channel: "decision",
    state: slug,
    ...termsOf(state),
    facts: factsOf(session),
    evidence: [...new Set([...state.evidence, ...session.visit.evidence])],
    ...stamp(session),
    ...(timeout && { resumeAt: new Date(session.updatedAt + timeout.afterMs).toISOString() }),
  };
}
