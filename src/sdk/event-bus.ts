import { messageOf } from "../base/errors.js";
import type { EventBody, RuntimeEvent } from "../session/events.js";
import type { Session } from "../session/session.js";

/** `position` is how many records the session had when the event was announced. */
export type Listener = (event: RuntimeEvent, position: number) => unknown;

const REPORTED_FAULTS = 100;

/** Hands events to listeners: those of every session, and those of one. */
export class EventBus {
  readonly #listeners = new Map<string | undefined, Set<Listener>>();
  readonly #now: () => number;
  readonly #reported = new Set<string>();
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
      const report = (error: unknown): void => this.#reportFault(session, event, error);
      try {
        const returned = listener(event, session?.counts.records ?? 0);
        if (returned instanceof Promise) returned.catch(report);
      } catch (error) {
        report(error);
      }
    }
  }

  /** Each fault once, since a broken listener meets every event. It goes to stderr if nobody else would hear of it. */
  #reportFault(session: Session | undefined, { type }: RuntimeEvent, error: unknown): void {
    const reason = messageOf(error);
    if (this.#reported.has(reason) || this.#reported.size >= REPORTED_FAULTS) return;
    this.#reported.add(reason);
    const message = `A listener of events threw at '${type}': ${reason}`;
    const isAlone = (this.#listeners.get(undefined)?.size ?? 0) <= 1;
    if (isAlone) process.emitWarning(message);
    else if (type !== "warning") this.emit(session, { type: "warning", message });
  }
}

/** Copies the parts that the session still uses, so that a listener cannot change them. */
function detached(body: EventBody): EventBody {
  return "args" in body || "pending" in body ? JSON.parse(JSON.stringify(body)) : body;
}
