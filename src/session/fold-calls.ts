import type { ToolCall } from "../model/port.js";
import { INTERPRETER_TOOLS } from "../spec/tool-names.js";
import { keepBrief } from "./brief.js";
import { applyIntent, applyOutcome, useOfCall } from "./effects.js";
import type { AnswerEntry, CallEntry, ResultEntry } from "./records.js";
import { activeThread, type CallProgress, type Message, type Session, type Thread } from "./session.js";

type ToolAnswer = Extract<Message, { role: "tool" }>;

export function applyAnswer(session: Session, answer: AnswerEntry): void {
  const thread = activeThread(session);
  const { text = "", calls = [], opaque, by } = answer;
  if (by !== "grader") {
    keepBrief(session, by === "reply");
    session.turn.told = false;
  }
  thread.messages.push({ role: "assistant", text, calls, opaque });
  session.counts.calls += calls.length;
  if (calls.length > 0) thread.batch = { calls, at: thread.messages.length, shown: 0, held: false };

  if (by !== "grader" && !answer.cut && text.trim() !== "") session.turn.said.push(text);
  if (by === "reply") return;
  thread.modelCalls++;
  thread.misfires = isMisfire(answer) ? thread.misfires + 1 : 0;
  if (by === undefined) session.turn.steps++;
}

/** An answer that is neither a finished reply nor a valid call. */
export function isMisfire({ cut, calls, text = "" }: AnswerEntry): boolean {
  return cut === true || (calls === undefined && text.trim() === "");
}

export function applyCall(session: Session, entry: CallEntry): void {
  const { tool, args } = madeCall(session, entry);
  const call = { entry, tool, args, use: useOfCall(session, entry, tool) };
  session.work.calls.set(entry.id, call);
  applyIntent(session, call);
  if (entry.id.endsWith(".1")) session.work.inputs.set(entry.id.slice(0, -2), new Map(session.variables));
}

/** The tool and arguments of a call, which for a model's are in its answer. */
export function madeCall(session: Session, entry: CallEntry): { tool: string; args: unknown } {
  if (entry.made) return { tool: entry.made.tool, args: entry.made.args };
  const call = activeThread(session).batch?.calls.find(({ id }) => id === entry.id);
  return { tool: call?.name ?? "", args: call?.args };
}

export function applyResult(session: Session, result: ResultEntry): void {
  const call = session.work.calls.get(result.id);
  if (!call) return;
  call.result = { ...result, position: session.counts.records };
  applyOutcome(session, call, result);
  session.work.decision ??= result.decision;
  if (INTERPRETER_TOOLS.includes(call.tool) && !call.entry.blocked) session.usedRepl = true;
  if (!call.child) return;

  const { workflow, number } = call.child;
  const status = result.error ? "error" : "ok";
  session.trail.push({ to: session.state, kind: "sub-workflow", workflow, status, ts: session.updatedAt });
  if (number > (session.visit.children.get(workflow)?.number ?? 0)) {
    session.visit.children.set(workflow, { number, failure: result.error && result.text });
  }
}

export function applyAnswered(session: Session, held: boolean): void {
  const thread = activeThread(session);
  if (thread === session.agent) session.turn.steps++;
  if (held && thread.batch) {
    showAnswers(session, thread, whileHeld);
    thread.batch.held = true;
  } else {
    countRepeats(session, thread);
    closeBatch(session, thread);
  }
}

function countRepeats({ work }: Session, thread: Thread): void {
  const repeats: Thread["repeats"] = new Map();
  for (const call of thread.batch?.calls ?? []) {
    const key = signatureOf(call);
    const answer = work.calls.get(call.id)?.result?.text;
    const before = repeats.get(key) ?? thread.repeats?.get(key);
    repeats.set(key, { tool: call.name, answer, times: before && before.answer === answer ? before.times + 1 : 1 });
  }
  thread.repeats = repeats;
}

/** The same for the same call. */
export function signatureOf({ name, args }: ToolCall): string {
  return `${name} ${JSON.stringify(args)}`;
}

/** Gives every call its one answer, in call order, however the step ended. */
export function closeBatch(session: Session, thread: Thread): void {
  const late = showAnswers(session, thread, whenAbandoned).flatMap(({ tool, text = "", standIn }) =>
    standIn === undefined ? [] : { tool, text },
  );
  if (late.length > 0) thread.late = late;
  thread.batch = undefined;
}

/** Puts the answers straight after their calls, in place of any that stood in for them during a park. */
function showAnswers(session: Session, thread: Thread, unanswered: (call?: CallProgress) => string): ToolAnswer[] {
  const { batch, messages } = thread;
  if (!batch) return [];
  const wereRead = batch.shown > 0 && (session.briefs.at(-1)?.from ?? 0) > batch.at;
  const answers = batch.calls.map(({ id, name }: ToolCall, index): ToolAnswer => {
    const call = session.work.calls.get(id);
    const { text, files } = call?.result ?? { text: unanswered(call) };
    const earlier = wereRead ? (messages[batch.at + index] as ToolAnswer) : undefined;
    const read = earlier?.standIn ?? earlier?.text ?? text;
    return { role: "tool", id, tool: name, text, ...(files && { files }), ...(read !== text && { standIn: read }) };
  });
  messages.splice(batch.at, batch.shown, ...answers);
  batch.shown = answers.length;
  return answers;
}

function whileHeld(call?: CallProgress): string {
  const parked = call?.child?.report?.parked;
  if (call?.confirmation?.asking) return "Not run yet: it is waiting for a person's approval.";
  if (!parked) return "Not run yet: it follows once the calls beside it have finished.";
  const { pending, reply } = parked;
  const awaited = pending.channel === "decision" ? "a person's decision" : `input (${pending.reason})`;
  return `Not finished yet: the sub-workflow is waiting for ${awaited}.${reply && ` It said: ${reply}`}`;
}

function whenAbandoned(call?: CallProgress): string {
  return call && (call.cleared || !call.entry.ruled)
    ? "Error: the turn ended during this call, so its outcome is unknown. Check before you repeat it."
    : "Error: the turn ended before this call ran.";
}
