import { notify } from "../listeners.js";
import type { Connection } from "./connection.js";
import type { Database } from "./database.js";
import type { Poll, Poller } from "./poll.js";
import { findSession, lengthOf } from "./sessions.js";

interface Watched {
  listeners: Set<() => void>;
  /** The session as the listeners last heard of it. */
  mark: string | undefined;
}

export class Watchers implements Poller {
  readonly #database: Database;
  readonly #poll: Poll;
  readonly #sessions = new Map<string, Watched>();

  constructor(database: Database, poll: Poll) {
    this.#database = database;
    this.#poll = poll;
    poll.add(this);
  }

  watch(sessionId: string, onAppend: () => void): () => void {
    const watched = this.#sessions.get(sessionId) ?? { listeners: new Set(), mark: this.#markNow(sessionId) };
    // Wrapped, so that one function may watch twice.
    const listener = (): void => onAppend();
    watched.listeners.add(listener);
    this.#sessions.set(sessionId, watched);
    this.#poll.start();
    return () => {
      if (watched.listeners.delete(listener) && watched.listeners.size === 0) this.#sessions.delete(sessionId);
    };
  }

  /** Tells of an append through this handle, which the poll does not see. */
  appended(sessionId: string): void {
    const watched = this.#sessions.get(sessionId);
    if (watched) tell(watched, this.#markNow(sessionId));
  }

  needsPoll(): boolean {
    return this.#sessions.size > 0;
  }

  poll(connection: Connection, changed: boolean): void {
    if (!changed) return;
    for (const [sessionId, watched] of this.#sessions) {
      const mark = markOf(connection, sessionId);
      if (mark !== watched.mark) tell(watched, mark);
    }
  }

  close(): void {
    this.#sessions.clear();
  }

  #markNow(sessionId: string): string | undefined {
    try {
      return this.#database.readNow((connection) => markOf(connection, sessionId));
    } catch {
      // Without a mark the listeners are called once too often, which is harmless.
      return undefined;
    }
  }
}

function markOf(connection: Connection, sessionId: string): string | undefined {
  const session = findSession(connection, sessionId);
  return session && `${lengthOf(connection, session.key)} ${session.head}`;
}

function tell(watched: Watched, mark: string | undefined): void {
  watched.mark = mark;
  for (const listener of [...watched.listeners]) notify(listener);
}
