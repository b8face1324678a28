import type { EventBody, RuntimeEvent } from "../session/events.js";
import type { Session } from "../session/session.js";

/** `position` is how many records the session had when the event was announced. */
export type Listener = (event: RuntimeEvent, position: number) => unknown;

/** Hands events to listeners: those of every session, and those of one. */
export class EventBus {
  readonly #listeners = new Map<string | undefined, Set<Listener>>();
  readonly #now: () => number;
  #seq = 0;

  constructor(now: () => number) {
    this.#now = now;
  }

  get observed(): boolean {
    return this.#listeners.size > 0;
  }

  subscribe(listener: Listener, sessionId?: string): () => void {
    const listeners = this.#listeners.get(sessionId) ?? new Set();
    this.#listeners.set(sessionId, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(sessionId);
    };
  }

  emit(session: Session | undefined, body: EventBody, ts?: number): void {
    if (!this.observed) return;
    const event: RuntimeEvent = { ...detached(body), ts: ts ?? this.#now(), seq: ++this.#seq, sessionId: session?.id };
    const own = session ? this.#listeners.get(session.id) : undefined;
    for (const listener of [...(this.#listeners.get(undefined) ?? []), ...(own ?? [])]) {
      try {
        const returned = listener(event, session?.counts.records ?? 0);
        if (returned instanceof Promise) returned.catch(() => {});
      } catch {
        // A listener's fault is its own.
      }
    }
  }
}

/** Copies the parts that the session still uses, so that a listener cannot change them. */
function detached(body: EventBody): EventBody {
  return "args" in body || "pending" in body ? JSON.parse(JSON.stringify(body)) : body;
}
