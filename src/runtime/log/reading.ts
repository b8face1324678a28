// Reading a session from the store.
import { BoundedCache } from "../../base/bounded-cache.js";
import { UnknownSessionError } from "../../session/errors.js";
import { apply, fold } from "../../session/fold.js";
import type { SessionRecord } from "../../session/records.js";
import { emptySession, openChildCalls, type Session } from "../../session/session.js";
import type { Claim, SessionStore } from "../../store/port.js";

type Reader = { store: SessionStore };

const CACHED_SESSIONS = 64;
/** A shorter log is folded about as quickly as it is looked up. */
const LOOKED_FROM_RECORDS = 100;

export function readRecords(store: SessionStore, sessionId: string, from = 0): Promise<SessionRecord[]> {
  return store.read(sessionId, from) as Promise<SessionRecord[]>;
}

/** The log up to its last whole step, or to where its turn was put aside. The rest is a step in progress, which only a resume needs. */
export async function readWholeSteps({ store }: Reader, sessionId: string): Promise<SessionRecord[]> {
  const records = await readRecords(store, sessionId);
  records.length = records.findLastIndex(({ type }) => type === "step" || type === "deferred") + 1;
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

/** The folds of recently used sessions, so that a conversation's turns do not each read its log again. */
export class SessionCache {
  readonly #idle = new Map<string, Session>();
  readonly #looked = new BoundedCache<Session>({ entries: CACHED_SESSIONS, size: Number.POSITIVE_INFINITY });

  /** The session as the claim found it. It is the caller's alone until `keep`. */
  async take(store: SessionStore, sessionId: string, stored: Claim["stored"]): Promise<Session> {
    const cached = this.#idle.get(sessionId);
    this.#idle.delete(sessionId);
    const session = cached && cached.uid === stored?.uid ? cached : emptySession(sessionId);
    if (stored && stored.length > session.counts.records) {
      for (const record of await readRecords(store, sessionId, session.counts.records)) apply(session, record);
    }
    return session;
  }

  /** Lends `use` the session as it is stored now, with no claim. It must change nothing, and keep nothing. */
  async look<Result>(
    store: SessionStore,
    sessionId: string,
    use: (session: Session) => Promise<Result>,
  ): Promise<Result> {
    const cached = this.#looked.get(sessionId);
    this.#looked.delete(sessionId);
    const newer = cached && (await readRecords(store, sessionId, cached.counts.records));
    // Asked afterwards, so that the records are known to be this session's and not a later one's of the same id.
    const isSame = cached && newer && (await store.head(sessionId))?.uid === cached.uid;
    if (isSame) for (const record of newer) apply(cached, record);
    const session = isSame ? cached : fold(sessionId, await readRecords(store, sessionId));
    try {
      return await use(session);
    } finally {
      if (session.counts.records >= LOOKED_FROM_RECORDS) this.#looked.set(sessionId, session, 0);
    }
  }

  /** Only for a session whose every record is stored. */
  keep(session: Session): void {
    this.#idle.set(session.id, session);
    const [oldest] = this.#idle.keys();
    if (oldest !== undefined && this.#idle.size > CACHED_SESSIONS) this.#idle.delete(oldest);
  }
}
