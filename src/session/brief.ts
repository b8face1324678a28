// Where the agent stood at each of its answers, so that a later request can repeat what it was told then.
import type { Pending } from "./park.js";
import type { Session } from "./session.js";

/** Holds from one of the agent's answers until a turn opens, the session moves or it parks. */
export interface Brief {
  /** The index of that answer among the agent's messages. */
  from: number;
  state: string;
  /** The trigger whose returns were owed. */
  trigger: string;
  /** The same object for all of one turn. */
  opening: Opening;
  variables: string[];
  /** The park that a reply-only answer spoke of. */
  pending?: Pending;
  /** The final answers to calls whose stand-ins the agent had read at a park. */
  late?: { tool: string; text: string }[];
}

/** When a turn opened, and on which trigger if it was a firing or a delivery. */
export interface Opening {
  at: number;
  trigger?: string;
}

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
