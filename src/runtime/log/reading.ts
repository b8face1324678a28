// Reading a session without claiming it.
import { UnknownSessionError } from "../../session/errors.js";
import { fold } from "../../session/fold.js";
import type { SessionRecord } from "../../session/records.js";
import { openChildCalls, type Session } from "../../session/session.js";
import type { Host } from "../host.js";
import { readRecords } from "./session-cache.js";

type Reader = Pick<Host, "store">;

/** The log up to its last whole step. The rest is a step in progress, which only a resume needs. */
export async function readWholeSteps({ store }: Reader, sessionId: string): Promise<SessionRecord[]> {
  const records = await readRecords(store, sessionId);
  records.length = records.findLastIndex(({ type }) => type === "step") + 1;
  return records;
}

/** The session with its step in progress, if it has one. */
export async function readSession({ store }: Reader, sessionId: string): Promise<Session> {
  const records = await readRecords(store, sessionId);
  if (records.length === 0) throw new UnknownSessionError(sessionId);
  return fold(sessionId, records);
}

/** The outermost session whose agent is waiting for this one, and through which it must therefore be moved. */
export async function awaitingRoot(host: Reader, session: Session): Promise<string> {
  if (!session.parent) return session.id;
  const { sessionId } = session.parent;
  const parent = fold(sessionId, await readRecords(host.store, sessionId));
  const call = openChildCalls(parent).find(({ child }) => child.sessionId === session.id);
  return call && !call.entry.made && !parent.work.run ? awaitingRoot(host, parent) : session.id;
}
