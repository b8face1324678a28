import { SessionConflictError, UnknownSessionError } from "../../session/errors.js";
import { fold } from "../../session/fold.js";
import { cancelledInLine } from "../../session/misdirected-input.js";
import { end, isCancellation, STEP } from "../../session/moves.js";
import { exists, isRunning, openChildCalls, type Session } from "../../session/session.js";
import { type Outcome, statusOf } from "../../session/views.js";
import { endingFor, TurnCancelledError } from "../errors.js";
import type { Host } from "../host.js";
import { definitionOfTurn, outcomeNow } from "../log/definitions.js";
import { hold } from "../log/hold.js";
import type { Journal } from "../log/journal.js";
import { endUnstarted, nextQueued, type QueuedInput, queuedInputs, refuseQueued } from "../log/queue.js";
import { awaitingRoot, readRecords, readSession } from "../log/reading.js";

/** Stops a session that is running, in any process, parked, or queued to start, and its children with it. */
export async function cancelSession(host: Host, sessionId: string, by?: string): Promise<Outcome> {
  const isUnstarted = (await nextQueued(host, sessionId)) && !(await host.store.head(sessionId));
  return stop(host, sessionId, isUnstarted ? 0 : await checkCancellable(host, sessionId), by);
}

/** Gives the length of the session's log. */
async function checkCancellable(host: Host, sessionId: string): Promise<number> {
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
  return session.counts.records;
}

/**
 * A live holder ends its own turn. What is in line behind it is not waited for: it is refused when its turn comes.
 * Any other session is ended here, under its claim. `seen` is the length of the log before the request.
 */
async function stop(host: Host, sessionId: string, seen: number, by: string | undefined): Promise<Outcome> {
  const outcomeOf = async (session: Session): Promise<Outcome> =>
    outcomeNow(session, await definitionOfTurn(host, session));
  const landed = new AbortController();
  let cancelled: Outcome | undefined;
  async function look(): Promise<void> {
    const index = (await readRecords(host.store, sessionId, seen)).findIndex(
      (record) => record.type === "end" && isCancellation(record.ending),
    );
    if (index < 0) return;
    const records = await readRecords(host.store, sessionId);
    cancelled = await outcomeOf(fold(sessionId, records.slice(0, seen + index + 1)));
    landed.abort();
  }

  // A look that fails is made again under the claim, which reports the failure.
  const unwatch = host.store.watch(sessionId, () => void look().catch(() => {}));
  try {
    await host.store.requestCancel(sessionId, by);
    return await hold(host, sessionId, landed.signal, async (journal) => {
      unwatch();
      await look();
      const queued = queuedInputs(journal);
      if (!exists(journal.session)) await cancelStart(journal, queued.shift(), by);
      else if (!cancelled) await endCancelled(journal, by);
      for (const input of queued) await refuseQueued(journal, input, cancelledInLine(journal.session).message);
      return cancelled ?? outcomeOf(journal.session);
    });
  } catch (error) {
    if (cancelled) return cancelled;
    throw error;
  } finally {
    unwatch();
  }
}

async function cancelStart(journal: Journal, first: QueuedInput | undefined, by: string | undefined): Promise<void> {
  if (!first) throw new UnknownSessionError(journal.session.id);
  endUnstarted(journal, first, endingFor(new TurnCancelledError({ by })));
  journal.dequeue(first.id);
  await journal.flush();
  if (first.context) await journal.host.contexts.forget(first.context.id);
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

/** A process that died while cancelling may have ended the child, and left its caller parked on its behalf. */
export async function finishCancelling(journal: Journal, childId: string): Promise<void> {
  if ((await journal.host.store.head(childId))?.status !== "failed") return;
  await endCancelled(journal);
  await journal.flush();
}

async function endCancelled(journal: Journal, by?: string): Promise<void> {
  const { session } = journal;
  if (!exists(session) || !(isRunning(session) || session.pending)) return;
  await cancelChildren(journal);
  journal.record([end(endingFor(new TurnCancelledError({ by }))), STEP]);
}
