// One reading of a session's log for all who follow it in this process. The events form a chain that only its readers
// hold, so whatever all of them have passed is freed.
import { BoundedCache } from "../base/bounded-cache.js";
import { readRecords } from "../runtime/log/reading.js";
import { type EventBody, eventsOf } from "../session/events.js";
import { apply } from "../session/fold.js";
import { emptySession, type Session } from "../session/session.js";
import type { SessionStore } from "../store/port.js";

/**
 * `seq` numbers the session's stored events from 1, the same in every process. A `live` event is not stored, and
 * repeats the `seq` before it. `step` is the step that the event belongs to.
 */
export type SessionEvent = EventBody & { ts: number; seq: number; sessionId: string; step: number; live?: true };

/** One record's events, and where the session stands after it. */
export interface Link {
  events: SessionEvent[];
  records: number;
  steps: number;
  seq: number;
  next?: Link;
}

const emptyLink = (): Link => ({ events: [], records: 0, steps: 0, seq: 0 });

export class Feed {
  readonly #store: SessionStore;
  #session: Session;
  #last = emptyLink();
  #first = new WeakRef(this.#last);
  #reading: Promise<unknown> = Promise.resolve();
  /** A catching up that has not begun, and so will do for anyone who asks now. */
  #planned: Promise<void> | undefined;

  constructor(store: SessionStore, sessionId: string) {
    this.#store = store;
    this.#session = emptySession(sessionId);
  }

  /** A link from which every event after `seq` follows. */
  linkBefore(seq: number): Promise<Link> {
    return this.#inTurn(async () => (seq >= this.#last.seq ? this.#last : (this.#first.deref() ?? this.#readAgain())));
  }

  /** Adds to the chain all that is stored by now. */
  catchUp(): Promise<void> {
    this.#planned ??= this.#inTurn(() => {
      this.#planned = undefined;
      return this.#read(this.#session, this.#last);
    });
    return this.#planned;
  }

  /** The last `seq`, if the session is between turns, waits for no decision, and has had no turn with this key. */
  async seqAtRest(key: string): Promise<number | undefined> {
    await this.catchUp();
    const { turn, pending, keys } = this.#session;
    return turn.ending && pending?.channel !== "decision" && !keys.has(key) ? this.#last.seq : undefined;
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const done = this.#reading.then(work);
    this.#reading = done.then(
      () => {},
      () => {},
    );
    return done;
  }

  async #readAgain(): Promise<Link> {
    const first = emptyLink();
    await this.#read(emptySession(this.#session.id), first);
    this.#first = new WeakRef(first);
    return first;
  }

  async #read(session: Session, from: Link): Promise<void> {
    const { id: sessionId, counts } = session;
    let link = from;
    for (const record of await readRecords(this.#store, sessionId, from.records)) {
      const [ts, step] = [record.ts ?? session.updatedAt, counts.steps + 1];
      let { seq } = link;
      const events = eventsOf(session, record).map((event) => ({ ...event, ts, seq: ++seq, sessionId, step }));
      apply(session, record);
      // A second reading joins the first one's chain at its end.
      const { records, steps } = counts;
      link.next = records === this.#last.records ? this.#last : { events, records, steps, seq };
      link = link.next;
    }
    if (link.records < this.#last.records) return;
    // No later event is made from the conversation or the trail.
    if (!session.agent.batch) session.agent.messages.length = session.briefs.length = session.trail.length = 0;
    this.#session = session;
    this.#last = link;
  }
}

const KEPT_FEEDS = 64;

/** The feeds of one runtime. They go by uid, so that a session is never taken for a deleted one of the same id. */
export class Feeds {
  readonly #store: SessionStore;
  readonly #inUse = new Map<string, WeakRef<Feed>>();
  readonly #forgetting = new FinalizationRegistry<string>(
    (uid) => this.#inUse.get(uid)?.deref() ?? this.#inUse.delete(uid),
  );
  /** Held a while longer, so that a conversation's next request does not read its log again. */
  readonly #recent = new BoundedCache<Feed>({ entries: KEPT_FEEDS, size: Number.POSITIVE_INFINITY });

  constructor(store: SessionStore) {
    this.#store = store;
  }

  /** That of a session which does not exist yet is not shared. */
  async of(sessionId: string): Promise<Feed> {
    const uid = (await this.#store.head(sessionId))?.uid;
    if (uid === undefined) return new Feed(this.#store, sessionId);
    let feed = this.#inUse.get(uid)?.deref();
    if (!feed) {
      feed = new Feed(this.#store, sessionId);
      this.#inUse.set(uid, new WeakRef(feed));
      this.#forgetting.register(feed, uid);
    }
    this.#recent.set(uid, feed, 0);
    return feed;
  }
}
