// Continuing a failed or rejected turn from the step that failed.
import type { ArchmaxError } from "../base/errors.js";
import type { Machine } from "../spec/machine.js";
import { SessionConflictError } from "./errors.js";
import { isCancellation, note, sentence } from "./moves.js";
import type { Ending, Entry } from "./records.js";
import type { Session } from "./session.js";
import { statusOf } from "./views.js";

const FAULT_CODES: ReadonlySet<string> = new Set(["turn-error", "recursion-limit", "budget-exceeded"]);

export function retryError(session: Session, machine: Machine): ArchmaxError | undefined {
  const { id, parent, state, turn } = session;
  const refuse = (why: string): ArchmaxError => new SessionConflictError(`Session '${id}' cannot be retried: ${why}`);
  if (parent) return refuse(`it is a child. Retry its caller, '${parent.sessionId}'.`);
  if (turn.ending?.kind !== "failed" && turn.ending?.kind !== "rejected") {
    return refuse(`it is ${statusOf(session)}, and only a failed or rejected turn can be.`);
  }
  if (!machine.states.has(state)) return refuse("its start was refused. Fire it again.");
  if (session.askedPerson && isCancellation(turn.ending)) {
    return refuse("it was cancelled after a person had been asked. Fire it again, and it starts at the entry.");
  }
  return undefined;
}

/** An agent that had the last word would only stop again, so it is told what was wrong with that. */
export function retryNotes({ agent, turn: { ending } }: Session): Entry[] {
  if (agent.messages.at(-1)?.role !== "assistant" || !ending || !("reason" in ending)) return [];
  return [note("error", `The turn did not finish: ${sentence(ending.reason)} An operator has asked you to go on.`)];
}

/** The visit gets its budgets back. What it has done stays done, and a code state keeps its attempt. */
export function applyRetry({ visit, agent }: Session): void {
  visit.failure = undefined;
  visit.reminded = false;
  visit.corrections.clear();
  agent.modelCalls = 0;
  agent.misfires = 0;
}

/** Whether something went wrong, as opposed to a cancel or an `archmax_raise`, which somebody meant. */
export function isFault(ending: Pick<Ending, "kind"> & { code?: string }): boolean {
  return ending.kind === "rejected" || (ending.kind === "failed" && FAULT_CODES.has(ending.code ?? ""));
}
