// Code and grader states: one run is one step, which settles as advanced, raised, completed or failed.

import { withDeadline } from "../../base/abort.js";
import { ModelError } from "../../model/errors.js";
import { surfaceOf } from "../../policy/surface.js";
import { plainValues } from "../../policy/variables.js";
import { clocksOf } from "../../session/effects.js";
import { carryOut, routeFailure } from "../../session/moves.js";
import { isTerminal } from "../../session/next-step.js";
import type { Entry } from "../../session/records.js";
import { variablesFor } from "../../session/session.js";
import { runScript } from "../calls/script.js";
import { StateFailure } from "../errors.js";
import type { Turn } from "../turn.js";
import { complete } from "./completion.js";

export async function runCodeState(turn: Turn): Promise<Entry[]> {
  const { host, journal, session, state } = turn;
  const file = state.script ?? "";
  turn.runStartedAt = turn.journal.clock.now();
  if (!session.work.run) journal.record([{ type: "run", script: file }]);

  const id = `s${session.counts.steps}`;
  const variables = plainValues(variablesFor(session, id));
  const scope = turn.scope("state");
  // What came before is committed while the script runs: with the intent of its first host call, if it can make one.
  const earlier = session.counts.records;
  if (!surfaceOf(scope).some((tool) => host.tools.has(tool))) journal.commitInBackground();
  const { error, output } = await runScript(turn, {
    id,
    seededBy: session.visit.attempt?.id,
    clocks: clocksOf(session.visit.attempt),
    mode: { kind: "state" },
    file,
    source: turn.definition.scripts.get(file) ?? "",
    args: { state: state.slug, trigger: variables.trigger, variables },
    scope,
    signal: turn.signal,
  });
  await journal.commitThrough(earlier);
  const printed: Entry[] = output.length > 0 ? [{ type: "output", lines: output }] : [];
  return [...printed, ...(await settleRun(turn, error && `code state '${state.slug}' failed: ${error}`))];
}

/** Opens a grader's run. Its model calls and tool calls are then steps of the loop, as the agent's are. */
export function openGraderRun(turn: Turn): Entry[] {
  turn.runStartedAt = turn.journal.clock.now();
  return [{ type: "run" }];
}

/** Performs one step within the time that the grader's run has left. A failure settles the run. */
export async function withinGraderRun(
  turn: Turn,
  perform: (signal: AbortSignal) => Promise<Entry[]>,
): Promise<Entry[]> {
  const { slug, budget } = turn.state;
  const ms = budget.timeoutMs && turn.runStartedAt + budget.timeoutMs - turn.journal.clock.now();
  const reason = (): Error =>
    new StateFailure(`grader state '${slug}' ran past its budget.timeoutMs of ${budget.timeoutMs} ms`);
  try {
    return await withDeadline(turn.signal, { ms, reason, clock: turn.journal.clock.now }, perform);
  } catch (error) {
    turn.signal.throwIfAborted();
    if (error instanceof StateFailure) return settleRun(turn, error.message);
    if (!(error instanceof ModelError) || error.fault === "unreachable") throw error;
    return settleRun(turn, `grader state '${slug}' failed: ${error.message}`);
  }
}

/** A raise wins over a later error, an error discards an advance, and finishing undecided is never approval. */
export async function settleRun(turn: Turn, thrown?: string): Promise<Entry[]> {
  const { session, state } = turn;
  const { decision } = session.work;
  const ran = (error?: string): Entry => ({
    type: "ran",
    durationMs: Math.round(turn.journal.clock.now() - turn.runStartedAt),
    error,
  });
  const fail = (reason: string): Entry[] => [ran(reason), ...routeFailure(state, reason)];

  const error = session.visit.failure ?? thrown;
  if (decision && (decision.type === "raise" || !error)) return [ran(), ...carryOut(state, decision)];
  if (error) return fail(error);
  if (isTerminal(state)) return [ran(), ...(await complete(turn))];
  return fail(`${state.type} state '${state.slug}' finished without calling archmax_advance or archmax_raise`);
}
