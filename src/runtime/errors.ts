import { ArchmaxError, messageOf } from "../base/errors.js";
import type { Ending } from "../session/records.js";
import type { Outcome } from "../session/views.js";

export class GraphRecursionError extends ArchmaxError {
  override readonly name = "GraphRecursionError";

  constructor(limit: number) {
    super(`The turn reached its limit of ${limit} steps. Look for a loop with no way out, or raise recursionLimit.`);
  }
}

export class TurnCancelledError extends ArchmaxError {
  override readonly name = "TurnCancelledError";

  /** Whether `cancel` was asked of the session. Otherwise the turn's own sender gave it up, which is its `cause`. */
  readonly requested: boolean;
  /** Who asked, if they were named. */
  readonly by: string | undefined;

  constructor(options: ErrorOptions & { by?: string } = {}) {
    super("The turn was cancelled.", options);
    const first = options.cause instanceof TurnCancelledError ? options.cause : undefined;
    this.requested = first?.requested ?? !("cause" in options);
    this.by = first?.by ?? options.by;
  }
}

export class TurnAbandonedError extends ArchmaxError {
  override readonly name = "TurnAbandonedError";

  constructor(sessionId: string, tries: number) {
    super(
      `The turn of session '${sessionId}' was given up after ${tries} tries, because each process that ran it died or stalled. ` +
        "Look for a host tool that crashes, blocks or runs out of memory.",
    );
  }
}

/** The host shut down during a turn. The session is whole, and `resume` continues it. */
export class TurnSuspendedError extends ArchmaxError {
  override readonly name = "TurnSuspendedError";

  constructor() {
    super("The runtime is closed. A turn that was still running continues with 'archmax resume'.");
  }
}

/** The turn has been put aside for an outage. It stays `running`, and a server goes on with it at `retryAt`. */
export class TurnDeferredError extends ArchmaxError {
  override readonly name = "TurnDeferredError";
  readonly sessionId: string;
  readonly retryAt: number;

  constructor(sessionId: string, { retryAt, cause }: { retryAt: number; cause: string }) {
    super(
      `Session '${sessionId}' waits out an outage, and a server tries it again at ${new Date(retryAt).toISOString()}. ${cause}`,
    );
    this.sessionId = sessionId;
    this.retryAt = retryAt;
  }
}

/** Thrown inside a step to fail the state. */
export class StateFailure extends Error {}

/** Thrown inside a step to end the session with `budget-exceeded`. */
export class BudgetExceeded extends Error {}

/** The reason of a stop that must write no ending: the claim is lost, the store has failed, or the host is closing. */
export class Halt extends Error {}

export function endingFor(error: unknown): Ending {
  const reason = messageOf(error);
  if (error instanceof TurnCancelledError)
    return {
      kind: "failed",
      code: "turn-cancelled",
      reason,
      ...(error.requested && { requested: true, by: error.by }),
    };
  if (error instanceof GraphRecursionError) return { kind: "failed", code: "recursion-limit", reason };
  return { kind: "failed", code: error instanceof BudgetExceeded ? "budget-exceeded" : "turn-error", reason };
}

const outcomes = new WeakMap<object, Outcome>();

export function withOutcome(error: unknown, outcome: Outcome): Error {
  const thrown = error instanceof Error ? error : new Error(messageOf(error), { cause: error });
  outcomes.set(thrown, outcome);
  return thrown;
}

/** Where the session stood, for an error with which a turn was refused or cut short. */
export function outcomeOfError(error: unknown): Outcome | undefined {
  return error instanceof Error ? outcomes.get(error) : undefined;
}
