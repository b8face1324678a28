// The steps of a conversation with a model, which the agent and a grader take alike: ask, run the calls, finish.
import { limits } from "../../base/limits.js";
import { quoted } from "../../base/text.js";
import { ModelError } from "../../model/errors.js";
import type { ModelAnswer, ToolCall } from "../../model/port.js";
import { CALL_AS_TEXT_NOTE, CUT_OFF_NOTE, EMPTY_NOTE } from "../../prompt/platform.js";
import { agentRequest, graderRequest } from "../../prompt/request.js";
import { askedCall } from "../../session/confirmation.js";
import { isMisfire, signatureOf } from "../../session/fold-calls.js";
import { carryOut, note, routeFailure } from "../../session/moves.js";
import { isTerminal } from "../../session/next-step.js";
import type { AnswerEntry, Entry } from "../../session/records.js";
import { activeThread, type Session } from "../../session/session.js";
import { MOVE_TOOLS } from "../../tools/built-in.js";
import { raise } from "../../tools/controls/raise.js";
import { setVariables } from "../../tools/controls/set-variables.js";
import { dispatch } from "../calls/dispatch.js";
import { promptsOf } from "../calls/offer.js";
import type { Turn } from "../turn.js";
import { complete } from "./completion.js";
import { callModel } from "./model-call.js";
import { summarise } from "./summarise.js";

const UNWRITTEN = `Nothing moved, because ${setVariables.name} failed in the same message. Correct that, then move again.`;
const UNCONFIRMED =
  "Nothing moved, because a call in the same message had to be confirmed. Read its answer, then move.";

export async function ask(turn: Turn, signal: AbortSignal): Promise<Entry[]> {
  const { host, definition, session } = turn;
  const prompts = promptsOf(host, definition, session);
  const by = session.work.run ? "grader" : undefined;
  const request = by ? graderRequest(prompts, session) : agentRequest(prompts, session);
  try {
    return answerEntries(session, await callModel(turn, by ?? "agent", request, signal), by);
  } catch (error) {
    if (!by && error instanceof ModelError && error.fault === "overflow") return [await summarise(turn, error)];
    throw error;
  }
}

/** The calls of a cut-off answer are dropped, since even those that parse may be only part of what was meant. */
function answerEntries(session: Session, answer: ModelAnswer, by?: "grader"): Entry[] {
  const { text, cut, opaque } = answer;
  const calls = cut ? [] : answer.calls.map((call, index) => ({ id: callId(session.counts.calls + index), ...call }));
  const entry: AnswerEntry = {
    type: "answer",
    by,
    ...(text !== "" && { text }),
    ...(calls.length > 0 && { calls }),
    ...(cut ? { cut } : { opaque }),
  };
  if (!isMisfire(entry)) return [entry];
  return [entry, note("reminder", cut ? CUT_OFF_NOTE : answer.callAsText ? CALL_AS_TEXT_NOTE : EMPTY_NOTE)];
}

/** Nine letters and digits, which is the one form that every provider accepts. */
function callId(index: number): string {
  return `call${(index + 1).toString(36).padStart(5, "0")}`;
}

/** Runs the last answer's calls: the ordinary ones together, then its moves in order. */
export async function runCalls(turn: Turn, signal: AbortSignal): Promise<Entry[]> {
  const { session, state } = turn;
  const { calls = [], shown = 0 } = activeThread(session).batch ?? {};
  const caller = { scope: turn.scope("state"), signal };
  const run = ({ id, name, args, malformed }: ToolCall, hindrance?: string): ReturnType<typeof dispatch> => {
    const accompanied = name === raise.name && calls.length > 1;
    const problem = accompanied
      ? `${name} must be the only call in its message. Send it again alone.`
      : (malformed ?? hindrance);
    return dispatch(turn, caller, { id, tool: name, args, problem });
  };

  const copies = new Map<string, number>();
  const surplus = (call: ToolCall): string | undefined => {
    if (calls.length <= limits.repeatedCalls) return undefined;
    const key = signatureOf(call);
    const count = (copies.get(key) ?? 0) + 1;
    copies.set(key, count);
    return count > limits.repeatedCalls
      ? `This message makes the same call more than ${limits.repeatedCalls} times.`
      : undefined;
  };

  const answers = await Promise.all(
    calls.filter(({ name }) => !MOVE_TOOLS.has(name)).map((call) => run(call, surplus(call))),
  );
  const moves = calls.filter(({ name }) => MOVE_TOOLS.has(name));
  if (answers.includes(undefined)) {
    if (askedCall(session)) for (const move of moves) await run(move, UNCONFIRMED);
    return [{ type: "answered", held: true }];
  }
  const unwritten = calls.some(
    ({ id, name }) => name === setVariables.name && session.work.calls.get(id)?.result?.error,
  );
  for (const move of moves) await run(move, unwritten ? UNWRITTEN : undefined);
  const { decision, run: graderRun } = session.work;
  return [
    { type: "answered" },
    ...(shown > 0 ? endOfWait(session) : []),
    // A grader's move takes effect when its run settles.
    ...(decision && !graderRun && session.visit.failure === undefined ? carryOut(state, decision) : []),
  ];
}

/** The final answers replace those that stood in for them, where a summary made during the park hides them. */
function endOfWait({ agent: { batch }, briefs, summary, work }: Session): Entry[] {
  if (!batch) return [];
  const kind = batch.calls.some(({ id }) => work.calls.get(id)?.child) ? "sub-workflow" : "decision";
  if ((summary?.covers ?? 0) >= batch.at) {
    const answers = batch.calls.map(({ id, name }) => `${name}: ${work.calls.get(id)?.result?.text}`);
    return [note(kind, `The wait is over. The final answers to your calls:\n${answers.join("\n")}`)];
  }
  // The agent knows nothing of a confirmation during which it was not asked to speak.
  const knowsOfWait = kind === "sub-workflow" || (briefs.at(-1)?.from ?? 0) > batch.at;
  return knowsOfWait ? [note(kind, "The wait is over. The answers to your calls above are now final.")] : [];
}

/** The agent has stopped calling tools. That ends the turn only where stopping skips no gate. */
export async function finishAgent(turn: Turn): Promise<Entry[]> {
  const { session, state, trigger } = turn;
  for (const [workflow, { failure }] of session.visit.children) {
    if (failure !== undefined)
      return routeFailure(state, `no call of '${workflow}' made up for its failure. ${failure}`);
  }
  const plainConversation = !session.parent && !trigger?.returns.length;
  if (isTerminal(state) || plainConversation) return complete(turn);
  if (session.visit.reminded) {
    return routeFailure(state, `agent state '${state.slug}' stopped twice without taking one of its transitions`);
  }
  const targets = quoted(state.transitions.map(({ to }) => to));
  return [
    note(
      "reminder",
      `The session cannot finish in '${state.slug}'. Call archmax_advance (${targets}), archmax_wait if you need more input, or archmax_raise if the work cannot be done.`,
    ),
  ];
}
