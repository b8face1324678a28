import { SessionConflictError, UnknownSessionError } from "../session/errors.js";
import { end } from "../session/moves.js";
import { exists, isRunning, openChildCalls } from "../session/session.js";
import { type Outcome, statusOf } from "../session/views.js";
import { definitionOfTurn, outcomeNow } from "./definitions.js";
import { TurnCancelledError } from "./errors.js";
import { hold } from "./hold.js";
import type { Host } from "./host.js";
import type { Journal } from "./journal.js";
import { failure, STEP } from "./loop.js";
import type { Envelope } from "./open-turn.js";
import { endUnstarted, nextQueued } from "./queued.js";
import { awaitingRoot, readSession } from "./reading.js";

/** Stops a session that is running, in any process, parked, or queued to start, and its children with it. */
export async function cancelSession(host: Host, sessionId: string): Promise<Outcome> {
  const isUnstarted = (await nextQueued(host, sessionId)) && !(await host.store.head(sessionId));
  if (!isUnstarted) await checkCancellable(host, sessionId);
  await host.store.requestCancel(sessionId);
  return hold(host, sessionId, undefined, async (journal) => {
    const [first] = journal.claim.queued;
    if (exists(journal.session)) await endCancelled(journal);
    else if (!first) throw new UnknownSessionError(sessionId);
    else {
      endUnstarted(journal, first.body as Envelope, failure(new TurnCancelledError()));
      journal.dequeue(first.id);
    }
    return outcomeNow(journal.session, await definitionOfTurn(host, journal.session));
  });
}

async function checkCancellable(host: Host, sessionId: string): Promise<void> {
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
