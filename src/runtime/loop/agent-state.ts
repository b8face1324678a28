import { quoted } from "../../base/text.js";
import { ModelError } from "../../model/errors.js";
import { agentMessages } from "../../prompt/transcript.js";
import { carryOut, note, routeFailure } from "../../session/moves.js";
import { isTerminal } from "../../session/next-step.js";
import type { Entry } from "../../session/records.js";
import type { Session } from "../../session/session.js";
import { briefingOf, offeredTools, systemOf } from "../calls/offer.js";
import type { Turn } from "../turn.js";
import { complete } from "./completion.js";
import { answerEntries, runCalls } from "./conversation.js";
import { callModel } from "./model-call.js";
import { summarise } from "./summarise.js";

export async function askAgent(turn: Turn): Promise<Entry[]> {
  const { host, definition, session } = turn;
  const briefing = briefingOf(turn);
  const tools = offeredTools(host, definition, briefing.scope);
  try {
    const answer = await callModel(turn, "agent", {
      system: systemOf(briefing),
      messages: agentMessages(session),
      tools,
    });
    return answerEntries(session, answer);
  } catch (error) {
    if (error instanceof ModelError && error.fault === "overflow") return [await summarise(turn, error)];
    throw error;
  }
}

export async function runAgentCalls(turn: Turn): Promise<Entry[]> {
  const { session, state } = turn;
  const wasHeld = (session.agent.batch?.shown ?? 0) > 0;
  const answered = await runCalls(turn, turn.signal);
  if (answered.held) return [answered];
  const { decision } = session.work;
  return [
    answered,
    ...(wasHeld ? [endOfWait(session)] : []),
    ...(decision && session.visit.failure === undefined ? carryOut(state, decision) : []),
  ];
}

/** The final answers replace those that stood in for them, where a summary made during the park hides them. */
function endOfWait({ agent: { batch }, summary, work }: Session): Entry {
  if (!batch || (summary?.covers ?? 0) < batch.at) {
    return note("sub-workflow", "The wait is over. The answers to your calls above are now final.");
  }
  const answers = batch.calls.map(({ id, name }) => `${name}: ${work.calls.get(id)?.result?.text}`);
  return note("sub-workflow", `The wait is over. The final answers to your calls:\n${answers.join("\n")}`);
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
