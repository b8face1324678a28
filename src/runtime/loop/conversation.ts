// The two steps of the model loop, which the agent and a grader share.
import type { ModelAnswer, ToolCall } from "../../model/port.js";
import { CALL_AS_TEXT_NOTE, CUT_OFF_NOTE, EMPTY_NOTE } from "../../prompt/platform.js";
import { isMisfire } from "../../session/fold-calls.js";
import { note } from "../../session/moves.js";
import type { AnswerEntry, Entry } from "../../session/records.js";
import { activeThread, type Session } from "../../session/session.js";
import { MOVE_TOOLS } from "../../tools/built-in.js";
import { raise } from "../../tools/controls/raise.js";
import { dispatch } from "../calls/dispatch.js";
import type { Turn } from "../turn.js";

/** The calls of a cut-off answer are dropped, since even those that parse may be only part of what was meant. */
export function answerEntries(session: Session, answer: ModelAnswer, by?: "grader"): Entry[] {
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
export async function runCalls(turn: Turn, signal: AbortSignal): Promise<Extract<Entry, { type: "answered" }>> {
  const calls = activeThread(turn.session).batch?.calls ?? [];
  const caller = { scope: turn.scope("state"), signal };
  const run = ({ id, name, args, malformed }: ToolCall): ReturnType<typeof dispatch> => {
    const accompanied = name === raise.name && calls.length > 1;
    const problem = accompanied ? `${name} must be the only call in its message. Send it again alone.` : malformed;
    return dispatch(turn, caller, { id, tool: name, args, problem });
  };

  const answers = await Promise.all(calls.filter(({ name }) => !MOVE_TOOLS.has(name)).map(run));
  if (answers.includes(undefined)) return { type: "answered", held: true };
  for (const move of calls.filter(({ name }) => MOVE_TOOLS.has(name))) await run(move);
  return { type: "answered" };
}
