// Why an input is not for this session, or not for the place where it stands. These need no workflow, so a sender can
// be told before the input is queued.
import type { ArchmaxError } from "../base/errors.js";
import {
  SessionConflictError,
  SessionNotAwaitingInputError,
  SessionNotParkedError,
  SessionOwnershipError,
  StaleDecisionError,
  UnknownSessionError,
} from "./errors.js";
import { canStart, type Input, isAutomatic, type Resumption, TICK_PREFIX } from "./input.js";
import { exists, type Session } from "./session.js";
import { statusOf } from "./views.js";

export function cancelledInLine({ id }: Session): ArchmaxError {
  return new SessionConflictError(
    `Session '${id}' was cancelled while this was in line. Send it again if it still applies.`,
  );
}

/** Whether the input is for this session at all. If there is no session yet, `queued` is about to create it. */
export function addressError(session: Session, input: Input, queued?: Input): ArchmaxError | undefined {
  const owner = exists(session) ? session : queued;
  if (!owner && session.id.startsWith(TICK_PREFIX) && !input.principal?.startsWith(TICK_PREFIX) && !input.parent) {
    return new SessionOwnershipError(
      session.id,
      `Ids that start with '${TICK_PREFIX}' are kept for schedules, so use another.`,
    );
  }
  if (!owner) return canStart(input) ? undefined : new UnknownSessionError(session.id);
  if (input.onlyOwn && owner.principal !== input.principal) return new SessionOwnershipError(session.id);
  const { principal } = owner;
  if (input.joins && principal !== undefined && !isAutomatic(principal) && !input.joins.includes(principal)) {
    return new SessionOwnershipError(
      session.id,
      "To let this trigger into that caller's sessions, list the caller under its 'joins'.",
    );
  }
  if (owner.workflow === input.workflow) return undefined;
  return new SessionConflictError(
    `Session '${session.id}' belongs to the workflow '${owner.workflow}', not '${input.workflow}'. Use another session id.`,
  );
}

/** Whether a decision, sent at `sentAt`, is in time and is sure to be about what the session shows now. */
export function decisionError(
  { id, pending, counts }: Session,
  content: Resumption,
  sentAt: number,
): ArchmaxError | undefined {
  if (content.type !== "decision" || pending?.channel !== "decision") return undefined;
  if (pending.resumeAt !== undefined && Date.parse(pending.resumeAt) <= sentAt) {
    return new StaleDecisionError(
      `The time to decide '${pending.state}' in session '${id}' ran out at ${pending.resumeAt}, so its timeout applies. A server takes that by itself, and so does wake in the SDK.`,
    );
  }
  if (content.seq !== undefined || counts.decisions <= 1) return undefined;
  return new StaleDecisionError(
    `Session '${id}' has asked for a decision before, so say which one this answers. Look at what it shows now, and decide with --seq ${pending.seq} (seq: ${pending.seq} in the SDK and over HTTP).`,
  );
}

/** Whether the session stands in the park that `content` would end. */
export function parkError(session: Session, content: Resumption): ArchmaxError | undefined {
  const { id, pending } = session;
  const stands = `it is ${statusOf(session)} in '${session.state}'`;
  if (content.type === "delivery" && pending?.channel !== "input") {
    const remedy = pending ? "Decide it instead." : "Send it a message or a declared trigger instead.";
    return new SessionNotAwaitingInputError(`Session '${id}' is not waiting for input: ${stands}. ${remedy}`);
  }
  if (content.type === "decision" && pending?.channel !== "decision") {
    const remedy = pending ? "Deliver an event to it instead." : "Someone may have decided it already.";
    return new SessionNotParkedError(`Session '${id}' is not waiting for a decision: ${stands}. ${remedy}`);
  }
  if (!pending) return notParked(session);
  if (content.seq === undefined || content.seq === pending.seq) return undefined;
  return new StaleDecisionError(
    `Session '${id}' has moved on since seq ${content.seq}, and now waits in '${pending.state}' at seq ${pending.seq}. Look at it again first.`,
  );
}

export function notParked(session: Session): ArchmaxError {
  return new SessionNotParkedError(
    `Session '${session.id}' is not parked: it is ${statusOf(session)} in '${session.state}'. Start its next turn with 'archmax run --session', or send in the SDK.`,
  );
}
