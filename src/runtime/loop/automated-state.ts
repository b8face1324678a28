// Code and grader states: one run is one step, which settles as advanced, raised, completed or failed.

import { withDeadline } from "../../base/abort.js";
import { uptimeMs } from "../../base/uptime.js";
import { ModelError } from "../../model/errors.js";
import { surfaceOf } from "../../policy/surface.js";
import { plainValues } from "../../policy/variables.js";
import { graderSystem, graderTask } from "../../prompt/system.js";
import { graderMessages } from "../../prompt/transcript.js";
import { carryOut, routeFailure } from "../../session/moves.js";
import { isTerminal, nextInThread } from "../../session/next-step.js";
import type { Entry } from "../../session/records.js";
import { activeThread, variablesFor } from "../../session/session.js";
import { briefingOf, offeredTools } from "../calls/offer.js";
import { runScript } from "../calls/script.js";
import { GraphRecursionError, StateFailure } from "../errors.js";
import type { Turn } from "../turn.js";
import { complete } from "./completion.js";
import { answerEntries, runCalls } from "./conversation.js";
import { callModel } from "./model-call.js";

export async function runCodeState(turn: Turn): Promise<Entry[]> {
  const { host, journal, session, state } = turn;
  const file = state.script ?? "";
  const started = uptimeMs();
  if (!session.work.run) journal.record([{ type: "run", script: file }]);

  const id = `s${session.counts.steps}`;
  const variables = plainValues(variablesFor(session, id));
  const scope = turn.scope("state");
  // What came before is synced while the script runs: with the intent of its first host call, if it can make one.
  const earlier = session.counts.records;
  if (!surfaceOf(scope).some((tool) => host.tools.has(tool))) journal.flushInBackground();
  const { error, output } = await runScript(turn, {
    id,
    mode: { kind: "state" },
    file,
    source: turn.definition.scripts.get(file) ?? "",
    args: { state: state.slug, trigger: variables.trigger, variables },
    scope,
    signal: turn.signal,
  });
  await journal.flushThrough(earlier);
  const printed: Entry[] = output.length > 0 ? [{ type: "output", lines: output }] : [];
  return [...printed, ...(await settle(turn, started, error && `code state '${state.slug}' failed: ${error}`))];
}

export async function runGraderState(turn: Turn): Promise<Entry[]> {
  const { journal, session, state } = turn;
  const started = uptimeMs();
  if (!session.work.run) journal.record([{ type: "run" }]);

  const ms = state.budget.timeoutMs;
  const reason = (): Error =>
    new StateFailure(`grader state '${state.slug}' ran past its budget.timeoutMs of ${ms} ms`);
  try {
    await withDeadline(turn.signal, { ms, reason }, (signal) => grade(turn, signal));
    return await settle(turn, started);
  } catch (error) {
    turn.signal.throwIfAborted();
    if (error instanceof StateFailure) return settle(turn, started, error.message);
    if (!(error instanceof ModelError) || error.fault === "unreachable") throw error;
    return settle(turn, started, `grader state '${state.slug}' failed: ${error.message}`);
  }
}

/** Ends the moment that the grader has decided, with no further model call. */
async function grade(turn: Turn, signal: AbortSignal): Promise<void> {
  const { host, journal, definition, session, state } = turn;
  const thread = activeThread(session);
  const briefing = briefingOf(turn);
  const [system, task] = [graderSystem(briefing), graderTask(briefing)];
  const tools = offeredTools(host, definition, briefing.scope);

  while (thread.batch || !(session.work.decision || session.visit.failure)) {
    const step = nextInThread(thread, state);
    if (step.type === "finish") return;
    if (step.type === "fail") throw new StateFailure(step.reason);
    if (step.type === "calls") {
      journal.record([await runCalls(turn, signal)]);
      continue;
    }
    if (thread.modelCalls >= (state.budget.maxTurns ?? turn.recursionLimit))
      throw new GraphRecursionError(turn.recursionLimit);
    const answer = await callModel(turn, "grader", { system, messages: graderMessages(session, task), tools }, signal);
    journal.record(answerEntries(session, answer, "grader"));
  }
}

/** A raise wins over a later error, an error discards an advance, and finishing undecided is never approval. */
async function settle(turn: Turn, started: number, thrown?: string): Promise<Entry[]> {
  const { session, state } = turn;
  const { decision } = session.work;
  const ran = (error?: string): Entry => ({ type: "ran", durationMs: Math.round(uptimeMs() - started), error });
  const fail = (reason: string): Entry[] => [ran(reason), ...routeFailure(state, reason)];

  const error = session.visit.failure ?? thrown;
  if (decision && (decision.type === "raise" || !error)) return [ran(), ...carryOut(state, decision)];
  if (error) return fail(error);
  if (isTerminal(state)) return [ran(), ...(await complete(turn))];
  return fail(`${state.type} state '${state.slug}' finished without calling archmax_advance or archmax_raise`);
}
