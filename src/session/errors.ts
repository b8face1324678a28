import { ArchmaxError, InvalidInputError } from "../base/errors.js";
import { quoted } from "../base/text.js";

export class UnknownTriggerError extends InvalidInputError {
  override readonly name: string = "UnknownTriggerError";
  readonly declared: string[];

  constructor(workflow: string, id: string, declared: Iterable<string>, remedy = "") {
    const ids = [...declared];
    super(`Workflow '${workflow}' has no trigger '${id}'. It declares ${quoted(ids)}.${remedy}`);
    this.declared = ids;
  }
}

/** A firing names a trigger that no state declares, and there is no session to deliver it into. */
export class UnknownSessionTriggerError extends UnknownTriggerError {
  override readonly name = "UnknownSessionTriggerError";

  constructor(workflow: string, id: string, declared: Iterable<string>) {
    super(workflow, id, declared, " Any other event must be delivered into a session that is waiting for input.");
  }
}

export class UnknownSessionError extends ArchmaxError {
  override readonly name = "UnknownSessionError";

  constructor(sessionId: string) {
    super(`There is no session '${sessionId}'. Ids are case-sensitive; 'archmax sessions' lists them.`);
  }
}

/** The session is not in a position to take what it was sent. Nothing has changed. */
export class SessionConflictError extends ArchmaxError {
  override readonly name: string = "SessionConflictError";
}

export class SessionNotParkedError extends SessionConflictError {
  override readonly name = "SessionNotParkedError";
}

export class SessionNotAwaitingInputError extends SessionConflictError {
  override readonly name = "SessionNotAwaitingInputError";
}

/** The park that a decision or delivery was meant for is over. */
export class StaleDecisionError extends SessionConflictError {
  override readonly name = "StaleDecisionError";
}

/** A delivery would change a fact that a guard rests on, or breaks the trigger's signature. */
export class DeliveryRefusedError extends SessionConflictError {
  override readonly name = "DeliveryRefusedError";
}

export class InvalidDecisionTargetError extends InvalidInputError {
  override readonly name = "InvalidDecisionTargetError";
}

export class UnauthorizedDeciderError extends ArchmaxError {
  override readonly name = "UnauthorizedDeciderError";
}

export class SessionOwnershipError extends ArchmaxError {
  override readonly name = "SessionOwnershipError";

  constructor(sessionId: string, remedy = "Use another session id.") {
    super(`Session '${sessionId}' was started by someone else. ${remedy}`);
  }
}
