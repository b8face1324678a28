// Whether there is room for one more input: in the queue, in its sender's share and rate, and in its session's line.
import { checkLimits } from "../base/errors.js";
import { addTo, isWithinShare } from "../base/fair-lane.js";
import type { SessionStore } from "../store/port.js";
import { HttpError } from "./http-error.js";
import { Rate } from "./rates.js";

export interface QueueLimits {
  /** The most inputs that may wait, in the store or with a request: 10,000 unless given. One sender gets four fifths. */
  maxQueue?: number;
  /** The most of them for one session: 1,000 unless given. */
  maxSessionQueue?: number;
  /** The most inputs that one sender may send to this process in a minute: 120,000 unless given. */
  maxRate?: number;
}

export class QueueRoom {
  readonly #store: SessionStore;
  readonly #limits: Required<QueueLimits>;
  readonly #rate: Rate;
  /** Inputs that a request is still waiting on, and that the store's queue does not count. */
  readonly #inHand = { all: 0, bySender: new Map<string, number>(), bySession: new Map<string, number>() };

  constructor(
    store: SessionStore,
    { maxQueue = 10_000, maxSessionQueue = 1_000, maxRate = 120_000 }: QueueLimits = {},
  ) {
    this.#store = store;
    this.#limits = { maxQueue, maxSessionQueue, maxRate };
    checkLimits(this.#limits);
    this.#rate = new Rate(maxRate);
  }

  /** Holds a place while `work` runs. An input that starts a session of its own has no `sessionId`. */
  async admit<Result>(sender: string, sessionId: string | undefined, work: () => Promise<Result>): Promise<Result> {
    this.#rate.count(sender);
    const checking = this.#check(sender, sessionId);
    this.#hold(sender, sessionId, 1);
    try {
      await checking;
      return await work();
    } finally {
      this.#hold(sender, sessionId, -1);
    }
  }

  #hold(sender: string, sessionId: string | undefined, amount: 1 | -1): void {
    this.#inHand.all += amount;
    addTo(this.#inHand.bySender, sender, amount);
    if (sessionId !== undefined) addTo(this.#inHand.bySession, sessionId, amount);
  }

  /** A part of the queue is counted only if the whole is long enough for it to matter. */
  async #check(sender: string, sessionId: string | undefined): Promise<void> {
    const { maxQueue, maxSessionQueue } = this.#limits;
    const { all, bySender, bySession } = this.#inHand;
    const [ofSender, ofSession] = [bySender.get(sender) ?? 0, bySession.get(sessionId ?? "") ?? 0];
    const stored = await this.#store.queueLength();
    const free = maxQueue - all - stored;
    if (free <= 0) throw full(`The queue is at its limit of ${maxQueue}.`);
    if (!isWithinShare(ofSender + stored, free)) {
      const held = ofSender + (await this.#store.queueLength({ sender }));
      if (!isWithinShare(held, free)) throw full(`You have ${held} inputs waiting, which is your share of the queue.`);
    }
    if (sessionId !== undefined && ofSession + stored >= maxSessionQueue) {
      const held = ofSession + (await this.#store.queueLength({ sessionId }));
      if (held >= maxSessionQueue) throw full(`This session has ${held} inputs waiting, which is the limit.`);
    }
  }
}

function full(reason: string): HttpError {
  return new HttpError("queue-full", `${reason} Try again shortly.`);
}
