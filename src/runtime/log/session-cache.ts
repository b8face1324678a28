import { apply } from "../../session/fold.js";
import type { SessionRecord } from "../../session/records.js";
import { emptySession, type Session } from "../../session/session.js";
import type { Claim, SessionStore } from "../../store/port.js";

const CAPACITY = 64;

/** The folds of recently used sessions, so that a conversation's turns do not each read its log again. */
export class SessionCache {
  readonly #idle = new Map<string, Session>();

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

  /** Only for a session whose every record is stored. */
  keep(session: Session): void {
    this.#idle.set(session.id, session);
    const [oldest] = this.#idle.keys();
    if (oldest !== undefined && this.#idle.size > CAPACITY) this.#idle.delete(oldest);
  }
}

export function readRecords(store: SessionStore, sessionId: string, from = 0): Promise<SessionRecord[]> {
  return store.read(sessionId, from) as Promise<SessionRecord[]>;
}
