// The loop: ask what happens next, perform it, append the result.

import { messageOf } from "../../base/errors.js";
import { limits } from "../../base/limits.js";
import { ModelError } from "../../model/errors.js";
import { Outage } from "../../model/outages.js";
import { end, routeFailure, STEP } from "../../session/moves.js";
import { type NextStep, nextStep } from "../../session/next-step.js";
import type { Ending, Entry } from "../../session/records.js";
import { activeThread, isGrading, isRunning } from "../../session/session.js";
import { runHooks } from "../calls/hooks.js";
import { cancelChildren } from "../care/cancel.js";
import { probation } from "../care/probation.js";
import {
  BudgetExceeded,
  endingFor,
  GraphRecursionError,
  StateFailure,
  TurnAbandonedError,
  TurnCancelledError,
} from "../errors.js";
import { ContextLostError } from "../log/private-contexts.js";
import { putAside } from "../outage.js";
import type { Turn } from "../turn.js";
import { openGraderRun, runCodeState, settleRun, withinGraderRun } from "./automated-run.js";
import { ask, finishAgent, runCalls } from "./conversation.js";
import { park } from "./park.js";

const COUNTED_STEPS: ReadonlySet<NextStep["type"]> = new Set(["ask", "calls", "code", "grader", "admit"]);

/**
 * Runs a turn to its ending, from wherever its log stands. Resolves with what the turn threw, if it did, once that is
 * recorded. Rejects only with a `Halt`, or a child's `Outage`, which leave the turn to be continued.
 */
export async function runTurn(turn: Turn): Promise<{ error: unknown } | undefined> {
  const { journal, session } = turn;
  try {
    const tracing = turn.host.trace?.(turn);
    if (tracing) turn.trace = await tracing;
    const { contextId } = session.turn;
    if (contextId) turn.context = await contextOf(turn, contextId);
    if (journal.deaths >= limits.turnTries) {
      const error = new TurnAbandonedError(session.id, journal.deaths);
      turn.host.emit(session, { type: "warning", message: error.message });
      probation.pardon();
      throw error;
    }
    while (isRunning(session)) {
      turn.signal.throwIfAborted();
      turn.trace?.step();
      const step = nextStep(session, turn.machine);
      checkStepLimit(turn, step);
      const performing = isGrading(session)
        ? withinGraderRun(turn, (signal) => perform(turn, step, signal))
        : perform(turn, step, turn.signal);
      const entries = await performing.catch((error) => {
        if (!(error instanceof StateFailure)) throw error;
        if (!session.pending) return routeFailure(turn.state, error.message);
        // A slow answer to a parked session fails no state, or a mere message could route it through on_error.
        throw new ModelError("transient", `No answer was given: ${error.message}. Send the message again.`);
      });
      if (turn.overspent !== undefined) throw new BudgetExceeded(turn.overspent);
      journal.record(entries);
      // A grader's whole run is stored as one step.
      if (!isGrading(session)) journal.record([STEP]);
    }
    return undefined;
  } catch (thrown) {
    await Promise.allSettled(turn.calls);
    journal.throwIfHalted();
    if (thrown instanceof Outage && !turn.signal.aborted) {
      // A child stays as it is, and its caller goes on with it.
      if (turn.caller) throw thrown;
      putAside(turn, thrown);
      journal.throwIfHalted();
    }
    const error = turn.signal.aborted ? new TurnCancelledError({ cause: turn.signal.reason }) : thrown;
    // A reply-only turn cannot unpark the session, even by failing.
    const ending: Ending = session.pending ? { kind: "parked", pending: session.pending } : endingFor(error);
    if (ending.kind === "failed") await cancelChildren(journal);
    const unanswered = session.pending && messageOf(error);
    journal.record([{ type: "end", ending, unanswered }, STEP]);
    if (unanswered) turn.host.emit(session, { type: "warning", message: `Nothing was said: ${unanswered}` });
    return error instanceof BudgetExceeded ? undefined : { error };
  } finally {
    journal.deaths = 0;
    turn.trace?.end();
  }
}

/** A context that cannot be read now leaves the turn for a process that can read it. */
function contextOf({ host, journal }: Turn, id: string): Promise<Turn["context"]> {
  return host.contexts.read(id).catch((error) => {
    if (error instanceof ContextLostError) throw error;
    return void journal.halt(error);
  });
}

function checkStepLimit(turn: Turn, { type }: NextStep): void {
  const { session, recursionLimit } = turn;
  const unbounded = isGrading(session) && type === "ask" && turn.state.budget.maxTurns === undefined;
  const taken = unbounded ? activeThread(session).modelCalls : session.turn.steps;
  if (COUNTED_STEPS.has(type) && taken >= recursionLimit) throw new GraphRecursionError(recursionLimit);
}

async function perform(turn: Turn, step: NextStep, signal: AbortSignal): Promise<Entry[]> {
  switch (step.type) {
    case "admit":
      return admit(turn);
    case "ask":
      return ask(turn, signal);
    case "calls":
      return runCalls(turn, signal);
    case "finish":
      return isGrading(turn.session) ? settleRun(turn) : finishAgent(turn);
    case "code":
      return runCodeState(turn);
    case "grader":
      return openGraderRun(turn);
    case "park":
      return park(turn, step.pending, step.speak);
    case "fail":
      throw new StateFailure(step.reason);
  }
}

/** There is no agent to send back on these ways in, so a correction shuts the door as a veto does. */
async function admit(turn: Turn): Promise<Entry[]> {
  const { state } = turn;
  const refusal = await runHooks(turn, state, "before");
  if (!refusal) return [{ type: "admitted" }];
  if (refusal.verdict === "error") return routeFailure(state, refusal.reason);
  return [end({ kind: "rejected", reason: `a hook refused entry to '${state.slug}': ${refusal.reason}` })];
}
