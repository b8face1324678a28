import { SessionConflictError } from "../session/errors.js";
import { end } from "../session/moves.js";
import { exists, isRunning, openChildCalls } from "../session/session.js";
import { type Outcome, statusOf } from "../session/views.js";
import { definitionOfTurn, outcomeNow } from "./definitions.js";
import { TurnCancelledError } from "./errors.js";
import { hold } from "./hold.js";
import type { Host } from "./host.js";
import type { Journal } from "./journal.js";
import { failure, STEP } from "./loop.js";
import { awaitingRoot, readSession } from "./reading.js";

/** Stops a session that is running, in any process, or parked, and its children with it. */
export async function cancelSession(host: Host, sessionId: string): Promise<Outcome> {
  const session = await readSession(host, sessionId);
  if (!isRunning(session) && !session.pending) {
    throw new SessionConflictError(
      `Session '${sessionId}' is already ${statusOf(session)}, so there is nothing to cancel.`,
    );
  }
  const root = await awaitingRoot(host, session);
  if (root !== sessionId) {
    throw new SessionConflictError(
      `Session '${root}' is waiting for its child '${sessionId}'. Cancel '${root}' instead.`,
    );
  }
  await host.store.requestCancel(sessionId);
  return hold(host, sessionId, undefined, async (journal) => {
    await endCancelled(journal);
    return outcomeNow(journal.session, await definitionOfTurn(host, journal.session));
  });
}

/** Children go first, so that a crash in between leaves none waiting for a caller that is gone. */
export async function cancelChildren(journal: Journal): Promise<void> {
  const { host, session } = journal;
  for (const { child } of openChildCalls(session)) {
    const status = (await host.store.head(child.sessionId))?.status;
    if (status === "running" || status?.startsWith("awaiting"))
      await hold(host, child.sessionId, undefined, endCancelled);
  }
}

async function endCancelled(journal: Journal): Promise<void> {
  const { session } = journal;
  if (!exists(session) || !(isRunning(session) || session.pending)) return;
  await cancelChildren(journal);
  journal.record([end(failure(new TurnCancelledError())), STEP]);
}
