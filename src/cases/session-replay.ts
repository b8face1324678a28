// Reads a stored session, and its children, in the order in which a scripted run would make the same requests.

import type { LoggedSession } from "../sdk/session-export.js";
import { withFacts } from "../session/approvals.js";
import { apply } from "../session/fold.js";
import { owesHandoff } from "../session/next-step.js";
import type { AnswerEntry, SessionRecord } from "../session/records.js";
import { emptySession, type Session } from "../session/session.js";
import { JUDGE_KEY, keyOf, type ModelScript, type ScriptedAnswer } from "./scripted-model.js";

/** `session` is as it stood before `record`, and changes as the reading goes on. */
export interface Moment {
  session: Session;
  record: SessionRecord;
}

/** A child's turn comes whole, where its caller started or resumed it, as when children run one at a time. */
export function* momentsOf(exported: LoggedSession): Generator<Moment> {
  const reader = new TurnReader(exported);
  while (!reader.done) yield* reader.turn();
}

class TurnReader {
  readonly #log: readonly SessionRecord[];
  readonly #session: Session;
  readonly #children: Map<string, TurnReader>;

  constructor({ sessionId, log, children }: LoggedSession) {
    this.#log = log;
    this.#session = emptySession(sessionId);
    this.#children = new Map(children.map((child) => [child.sessionId, new TurnReader(child)]));
  }

  get done(): boolean {
    return this.#session.counts.records >= this.#log.length;
  }

  *turn(): Generator<Moment> {
    const session = this.#session;
    for (;;) {
      const record = this.#log[session.counts.records];
      if (!record) return;
      yield { session, record };
      apply(session, record);
      if (record.type === "end") return;
      const relayed = record.type === "turn" && record.relay && session.work.calls.get(record.relay.callId)?.child;
      const child = record.type === "child" ? record : relayed;
      if (child) yield* this.#children.get(child.sessionId)?.turn() ?? [];
    }
  }
}

/** The script under which a session would run the same way again. */
export function answersOf(exported: LoggedSession | undefined, judgements: readonly string[] = []): ModelScript {
  const script = new Map<string, ScriptedAnswer[]>();
  let previous: SessionRecord | undefined;
  for (const { session, record } of exported ? momentsOf(exported) : []) {
    const answer = record.type === "answer" ? scripted(record) : unstoredAnswer(session, record, previous);
    if (record.type !== "step") previous = record;
    if (!answer) continue;
    const key = keyOf({ sessionId: session.id, workflow: session.workflow, state: session.state, purpose: "agent" });
    const answers = script.get(key) ?? [];
    script.set(key, answers);
    answers.push(answer);
  }
  const judged = judgements.length > 0 && { [JUDGE_KEY]: judgements.map((say) => ({ say })) };
  return { ...Object.fromEntries(script), ...judged };
}

/** An answer that was cut off counts as an empty one. */
function scripted({ text, calls, cut }: AnswerEntry): ScriptedAnswer {
  const call = calls?.map(({ name: tool, args: input, malformed }) =>
    malformed === undefined ? { tool, input } : { tool, malformed },
  );
  return cut ? {} : { ...(text !== undefined && { say: text }), ...(call && { call }) };
}

/** The model calls that left no answer: one that ended the turn with an error, and a handoff that said nothing. */
function unstoredAnswer(session: Session, record: SessionRecord, previous?: SessionRecord): ScriptedAnswer | undefined {
  if (record.type !== "end") return undefined;
  const ending = withFacts(session, record.ending);
  if (ending.kind === "failed" && ending.code === "turn-error") return { error: ending.reason };
  const spoke = previous?.type === "answer" && previous.by === "reply";
  return ending.kind === "parked" && owesHandoff(session, ending.pending) && !spoke ? {} : undefined;
}
