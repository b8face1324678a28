import { SessionConflictError } from "../../session/errors.js";
import { emptySession, exists, isRunning, type Session } from "../../session/session.js";
import type { SessionHead, SessionQuery } from "../../store/port.js";
import type { Host } from "../host.js";
import { hold } from "../log/hold.js";
import type { Journal } from "../log/journal.js";
import { awaitingRoot } from "../log/reading.js";

const FINISHED = ["completed", "failed", "rejected"] as const;
const PAGE = 500;

export async function* headsOf(
  { store }: Pick<Host, "store">,
  query: Omit<SessionQuery, "limit">,
): AsyncGenerator<SessionHead> {
  let { cursor } = query;
  do {
    const page = await store.list({ ...query, cursor, limit: PAGE });
    yield* page.heads;
    cursor = page.next;
  } while (cursor !== undefined);
}

/** Deletes a session and its descendants, once any turn that is running has ended. Says whether it was there. */
export function deleteSession(host: Host, sessionId: string): Promise<boolean> {
  return hold(host, sessionId, undefined, async (journal) => {
    const { session } = journal;
    if (!exists(session)) return false;
    const root = await awaitingRoot(host, session);
    if (root !== sessionId) {
      throw new SessionConflictError(
        `Session '${root}' is waiting for its child '${sessionId}'. Delete '${root}' instead.`,
      );
    }
    await eraseFamily(journal);
    return true;
  });
}

/** Deletes the finished top-level sessions last changed before `before`, whose descendants have all finished too. */
export async function pruneSessions(
  host: Host,
  { before, workflow, dryRun }: { before: number; workflow?: string; dryRun?: boolean },
): Promise<string[]> {
  const pruned: string[] = [];
  const query = {
    workflow,
    statuses: FINISHED,
    parentSessionId: null,
    updatedBefore: before,
    order: "waiting",
  } as const;
  for await (const { sessionId } of headsOf(host, query)) {
    const done = await hold(host, sessionId, undefined, async (journal) => {
      const { session, claim } = journal;
      const stale = isFinished(session) && session.updatedAt < before && claim.queued.length === 0;
      if (!stale || (session.counts.children > 0 && !(await descendantsFinished(host, sessionId)))) return false;
      if (!dryRun) await eraseFamily(journal);
      return true;
    });
    if (done) pruned.push(sessionId);
  }
  return pruned;
}

function isFinished(session: Session): boolean {
  return exists(session) && !isRunning(session) && !session.pending;
}

async function descendantsFinished(host: Host, parentSessionId: string): Promise<boolean> {
  for await (const { sessionId, status } of headsOf(host, { parentSessionId })) {
    if (!FINISHED.some((finished) => finished === status) || !(await descendantsFinished(host, sessionId)))
      return false;
  }
  return true;
}

/** Children go first: one left behind would be taken for the child of a later session with the same id. */
export async function eraseFamily(journal: Journal): Promise<void> {
  const { host, session } = journal;
  if (session.counts.children > 0) {
    for await (const child of headsOf(host, { parentSessionId: session.id })) {
      await hold(host, child.sessionId, undefined, eraseFamily);
    }
  }
  await journal.flush();
  await journal.claim.erase();
  host.sandbox.dropRepl(session.uid);
  Object.assign(session, emptySession(session.id));
}
