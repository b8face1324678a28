// One history: its ledger, and the things that anyone can do to its sessions, whatever their workflow.

const HOUR_MS = 3_600_000;
const MOST_RESUMES = 20;
const RUN = { recursionLimit: 14 };

export const rootOf = (sessionId) => sessionId.split("~")[0];

/** Everything that happened outside the runtime, in order. */
export class Ledger {
  entries = [];
  /** What a tool has started and not waited for. */
  unfinished = [];

  add(kind, fields) {
    const entry = { ...fields, kind, at: this.entries.length };
    this.entries.push(entry);
    return entry;
  }

  of(kind) {
    return this.entries.filter((entry) => entry.kind === kind);
  }

  hasPaid(key) {
    return this.entries.some(({ paid, idempotencyKey }) => paid && idempotencyKey === key);
  }
}

export class History {
  /** The outcome of the last request, while it is still how its session stands. It saves reading the session. */
  #latest;

  constructor(site, first) {
    this.site = site;
    this.sessions = site.workers[0].runtime.sessions;
    this.store = site.workers[0].runtime.store;
    this.sessionIds = [first];
    /** The session that people are busy with. */
    this.sessionId = first;
  }

  async view() {
    await Promise.all(this.site.ledger.unfinished.splice(0));
    return this.#latest?.sessionId === this.sessionId ? this.#latest : this.sessions.get(this.sessionId);
  }

  /** Gives `{ answer }`, or nothing if it was refused or its worker died. After a death it may be tried again. */
  async ask(request, { worker, once = false } = {}) {
    const { archmax, random, workers } = this.site;
    const asked = worker ?? random.pick(workers);
    try {
      this.#latest = undefined;
      return { answer: await request(asked) };
    } catch (error) {
      if (!(error instanceof archmax.ArchmaxError)) throw error;
      if (!(error instanceof archmax.StoreError)) return undefined;
      this.site.ledger.add("death", {});
    } finally {
      asked.isDead = false;
    }
    const again = !once && random.oneIn(2) ? await this.ask(request) : undefined;
    return again && { ...again, isRepeat: true };
  }

  /** Sends or queues an input. Gives `{ isQueued }` if it was accepted. `worker` is for a send that races another. */
  async send(sessionId, input, { worker, once, principal } = {}) {
    const options = { ...RUN, idempotencyKey: this.site.fresh(), principal };
    const isQueued = this.site.random.oneIn(8);
    const request = ({ workflow }) => workflow[isQueued ? "enqueue" : "send"](sessionId, input, options);
    const sent = await this.ask(request, { worker, once });
    const outcome = isQueued ? sent?.answer.outcome : sent?.answer;
    if (!sent || outcome?.issues) return undefined;
    if (!isQueued && !worker && !sent.isRepeat) this.#latest = outcome;
    return { isQueued };
  }

  resume(sessionId = this.sessionId) {
    return this.ask(({ runtime }) => runtime.resume(sessionId, RUN));
  }

  retry = () => this.ask(({ runtime }) => runtime.retry(this.sessionId, RUN));

  cancel = () => this.ask(({ runtime }) => this.site.cancel(runtime, this.sessionId));

  fork = async () => {
    const { random, fresh } = this.site;
    const { steps } = await this.sessions.get(this.sessionId);
    const at = Math.max(1, steps - random.below(random.oneIn(2) ? 4 : steps));
    const sessionId = `${this.sessionId}-${fresh()}`;
    this.site.ledger.add("fork", { sessionId, version: this.site.versions.length - 1 });
    await this.ask(({ runtime }) => runtime.fork(this.sessionId, { at, sessionId }));
    if (!(await this.store.head(sessionId))) return;
    this.sessionIds.push(sessionId);
    await this.resume(sessionId);
    if (random.oneIn(2)) this.sessionId = sessionId;
  };

  /** An operator tells the truth, having looked each key up in the payment system. */
  settle = async () => {
    const family = [await this.sessions.export(this.sessionId)];
    for (const { sessionId, children, unsettled = [] } of family) {
      family.push(...children);
      for (const { id: call, idempotencyKey } of unsettled.filter(({ tool }) => tool === "pay")) {
        const done = this.site.ledger.hasPaid(idempotencyKey);
        await this.ask(({ runtime }) => runtime.settle(sessionId, { call, done, by: "olga" }));
      }
    }
  };

  /** One that does not load is left in place, and the workers keep what they had. The second may not hear of it. */
  edit = async () => {
    const { edit, workers, random } = this.site;
    edit();
    for (const worker of workers.slice(0, random.oneIn(3) ? 1 : 2)) {
      await this.ask(({ runtime }) => runtime.reload(), { worker });
    }
  };

  idle = async () => {
    this.site.now += 2 * HOUR_MS;
    if (this.site.random.oneIn(2)) await this.ask(({ runtime }) => runtime.wake(this.sessionId, RUN));
  };

  /** Gives what was queued or interrupted its turn, and then the export of each session. */
  async finish() {
    const { site, sessions, store } = this;
    const isBusy = async (sessionId) => {
      await Promise.all(site.ledger.unfinished.splice(0));
      return (await sessions.queued(sessionId)) || (await store.head(sessionId))?.status === "running";
    };
    site.isCalm = true;
    const exports = [];
    for (const sessionId of this.sessionIds) {
      for (let tries = 0; tries < MOST_RESUMES && (await isBusy(sessionId)); tries++) {
        // A decision that no worker's version takes is held back for a while, in case one is about to catch up.
        if (tries > 1) site.now += HOUR_MS;
        await this.resume(sessionId);
      }
      if (await isBusy(sessionId)) site.ledger.add("stuck", { sessionId });
      if (await store.head(sessionId)) exports.push(await sessions.export(sessionId));
    }
    site.isCalm = false;
    return exports;
  }
}
