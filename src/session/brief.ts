// Where the agent stood at each of its answers, so that a later request can repeat what it was told then.
import type { Pending } from "./park.js";
import type { Brief, Session } from "./session.js";

/** The brief for the agent's next answer. It is not among the session's briefs unless an answer has been made under it. */
export function nextBrief(session: Session, pending?: Pending): Brief {
  const { visit, agent, state, trigger, turn, variables } = session;
  if (visit.brief && !pending) return visit.brief;
  return {
    from: agent.messages.length,
    state,
    trigger: trigger.id,
    opening: turn.opening,
    variables: [...variables.keys()],
    pending,
    late: agent.late,
  };
}

/** For an answer of the agent's that is about to be added. A handoff's park is known only once it is recorded. */
export function keepBrief(session: Session, replyOnly: boolean): void {
  if (replyOnly) session.visit.brief = undefined;
  if (session.visit.brief) return;
  const brief = nextBrief(session, session.pending);
  session.briefs.push(brief);
  session.agent.late = undefined;
  if (replyOnly) session.work.handoff = brief;
  else session.visit.brief = brief;
}
