// The loop: ask what happens next, perform it, append the result.

import { messageOf } from "../../base/errors.js";
import { limits } from "../../base/limits.js";
import { ModelError } from "../../model/errors.js";
import { end, routeFailure } from "../../session/moves.js";
import { nextStep, type Step } from "../../session/next-step.js";
import type { Ending, Entry } from "../../session/records.js";
import { isRunning } from "../../session/session.js";
import { runHooks } from "../calls/hooks.js";
import { cancelChildren } from "../care/cancel.js";
import {
  BudgetExceeded,
  GraphRecursionError,
  StateFailure,
  TurnAbandonedError,
  TurnCancelledError,
} from "../errors.js";
import type { Turn } from "../turn.js";
import { askAgent, finishAgent, runAgentCalls } from "./agent-state.js";
import { runCodeState, runGraderState } from "./automated-state.js";
import { park } from "./park.js";

export const STEP: Entry = { type: "step" };

const COUNTED_STEPS: ReadonlySet<Step["type"]> = new Set(["ask", "calls", "code", "grader", "admit"]);

/**
 * Runs a turn to its ending, from wherever its log stands. Resolves with what the turn threw, if it did, once that is
 * recorded. Rejects only with a `Halt`, which leaves the turn for another process to continue.
 */
export async function runTurn(turn: Turn): Promise<{ error: unknown } | undefined> {
  const { journal, session } = turn;
  try {
    const tracing = turn.host.trace?.(turn);
    if (tracing) turn.trace = await tracing;
    if (journal.deaths >= limits.turnTries) throw new TurnAbandonedError(journal.deaths);
    while (isRunning(session)) {
      turn.signal.throwIfAborted();
      turn.trace?.step();
      const step = nextStep(session, turn.machine);
      if (COUNTED_STEPS.has(step.type) && session.turn.steps >= turn.recursionLimit) {
        throw new GraphRecursionError(turn.recursionLimit);
      }
      const entries = await perform(turn, step).catch((error) => {
        if (!(error instanceof StateFailure)) throw error;
        if (!session.pending) return routeFailure(turn.state, error.message);
        // A slow answer to a parked session fails no state, or a mere message could route it through on_error.
        throw new ModelError("transient", `No answer was given: ${error.message}. Send the message again.`);
      });
      if (turn.overspent !== undefined) throw new BudgetExceeded(turn.overspent);
      journal.record([...entries, STEP]);
    }
    return undefined;
  } catch (thrown) {
    await Promise.allSettled(turn.calls);
    journal.throwIfHalted();
    const error = turn.signal.aborted ? new TurnCancelledError({ cause: turn.signal.reason }) : thrown;
    // A reply-only turn cannot unpark the session, even by failing.
    const ending: Ending = session.pending ? { kind: "parked", pending: session.pending } : failure(error);
    if (ending.kind === "failed") await cancelChildren(journal);
    journal.record([end(ending), STEP]);
    if (!(error instanceof BudgetExceeded)) return { error };
    if (session.pending) turn.host.emit(session, { type: "warning", message: `Nothing was said: ${error.message}` });
    return undefined;
  } finally {
    journal.deaths = 0;
    turn.trace?.end();
  }
}

async function perform(turn: Turn, step: Step): Promise<Entry[]> {
  switch (step.type) {
    case "admit":
      return admit(turn);
    case "ask":
      return askAgent(turn);
    case "calls":
      return runAgentCalls(turn);
    case "finish":
      return finishAgent(turn);
    case "code":
      return runCodeState(turn);
    case "grader":
      return runGraderState(turn);
    case "park":
      return park(turn, step.pending, step.speak);
    case "fail":
      return routeFailure(turn.state, step.reason);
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

export function failure(error: unknown): Ending {
  const reason = messageOf(error);
  if (error instanceof TurnCancelledError) return { kind: "failed", code: "turn-cancelled", reason };
  if (error instanceof GraphRecursionError) return { kind: "failed", code: "recursion-limit", reason };
  return { kind: "failed", code: error instanceof BudgetExceeded ? "budget-exceeded" : "turn-error", reason };
}
