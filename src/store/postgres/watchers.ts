import { decode, encode } from "../encoding.js";
import { notify } from "../listeners.js";
import type { Database } from "./database.js";
import { Rounds } from "./rounds.js";

interface Watched {
  listeners: Set<() => void>;
  /** The session as the listeners last heard of it. Without one they are called once too often, which is harmless. */
  mark?: string;
}

const selectMarks = `
  SELECT id, concat_ws(' ', key, xmin, (SELECT max(length) FROM archmax.log WHERE session = key)) AS mark
  FROM archmax.sessions WHERE id = ANY ($1)`;

/**
 * Asks about all watched sessions in one query. NOTIFY would tell sooner, but a transaction that uses it holds a lock
 * of the whole server until it is on disk, so appends could no longer share a flush.
 */
export class Watchers {
  readonly #database: Database;
  readonly #rounds: Rounds;
  readonly #sessions = new Map<string, Watched>();

  constructor(database: Database) {
    this.#database = database;
    this.#rounds = new Rounds(
      () => this.#look(),
      () => this.#sessions.size > 0 && !database.isClosed,
    );
  }

  watch(sessionId: string, onAppend: () => void): () => void {
    const watched = this.#sessions.get(sessionId) ?? { listeners: new Set() };
    // Wrapped, so that one function may watch twice.
    const listener = (): void => onAppend();
    watched.listeners.add(listener);
    this.#sessions.set(sessionId, watched);
    this.#rounds.setTimer();
    return () => {
      if (watched.listeners.delete(listener) && watched.listeners.size === 0) this.#sessions.delete(sessionId);
    };
  }

  /** An append by this handle is told at once, or a chat's first words would wait for a round. That tells it again. */
  tell(sessionId: string): void {
    for (const listener of [...(this.#sessions.get(sessionId)?.listeners ?? [])]) notify(listener);
  }

  async #look(): Promise<void> {
    const watching = [...this.#sessions];
    if (watching.length === 0) return;
    const rows = await this.#database
      .query<{ id: string; mark: string }>(selectMarks, [watching.map(([sessionId]) => encode(sessionId))])
      // There is no caller to tell, and the next round looks again.
      .catch(() => undefined);
    if (!rows) return;
    const marks = new Map(rows.map(({ id, mark }) => [decode(id), mark]));
    for (const [sessionId, watched] of watching) {
      if (marks.get(sessionId) === watched.mark) continue;
      watched.mark = marks.get(sessionId);
      this.tell(sessionId);
    }
  }
}
