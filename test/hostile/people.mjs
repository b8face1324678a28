// Everyone but the model: senders, deciders, operators and editors, who act at random and at the worst moment.
import { EVIDENCE, MOST } from "./workflows.mjs";

const HOUR_MS = 3_600_000;
const ACTS = 8;
const MOST_RESUMES = 20;
const RUN = { recursionLimit: 14 };

/** Plays one history on the site, starting with the session `first`. Gives the export of each session in it. */
export async function playHistory(site, { ArchmaxError, StoreError }, first) {
  const { random, ledger, fresh } = site;
  const { oneIn, pick } = random;
  const sessionIds = [first];
  const { sessions, store } = site.workers[0].runtime;
  /** Every decision that someone has made up their mind to, sent or not. */
  const intents = [];
  let sessionId = first;
  let amount = 10;
  /** The outcome of the last request, while it is still how its session stands. It saves reading the session. */
  let latest;

  /** Gives `{ answer }`, or nothing if it was refused or its worker died. After a death it may be tried again. */
  async function ask(request, worker = pick(site.workers)) {
    try {
      latest = undefined;
      return { answer: await request(worker) };
    } catch (error) {
      if (!(error instanceof ArchmaxError)) throw error;
      if (!(error instanceof StoreError)) return undefined;
    } finally {
      worker.isDead = false;
    }
    const again = oneIn(2) ? await ask(request) : undefined;
    return again && { ...again, isRepeat: true };
  }

  async function send(to, input, worker) {
    const options = { ...RUN, idempotencyKey: fresh() };
    const isQueued = oneIn(8);
    const sent = await ask(({ workflow }) => workflow[isQueued ? "enqueue" : "send"](to, input, options), worker);
    const outcome = isQueued ? sent?.answer.outcome : sent?.answer;
    if (!isQueued && !worker && !sent?.isRepeat && !outcome?.issues) latest = outcome;
    return sent && !outcome?.issues ? { isQueued } : undefined;
  }

  /** An input whose every part is a word that can be looked for afterwards. */
  async function sendSeeds(wrap, given) {
    const [message, remark, upload] = [fresh(), oneIn(2) && fresh(), oneIn(5) && fresh()];
    const tampering =
      oneIn(3) &&
      pick([{ amount: 99 }, { amount: MOST * 100 }, { payee: fresh() }, { memo: fresh() }, { checked: "forged" }]);
    const variables = { ...given, ...tampering, ...(remark && { [`v_${remark}`]: `value ${remark}` }) };
    const files = upload ? { [`f_${upload}`]: { name: `${upload}.txt`, content: upload } } : undefined;
    const taken = await send(sessionId, wrap({ message: `message ${message}`, variables, files }));
    const parts = [`message ${message}`, remark && `value ${remark}`, upload && btoa(upload)].filter(Boolean);
    if (taken) ledger.add("input", { sessionId, parts, ...taken });
  }

  async function look({ pending }) {
    const { facts, seq, state, resumeAt, child } = pending;
    const read = async (path) => {
      const bytes = await sessions.readFile(sessionId, path);
      return bytes ? Buffer.from(bytes).toString() : null;
    };
    const shown = { facts, claim: await read(EVIDENCE[0]), prices: await read(EVIDENCE[1]) };
    // A cancel that lost its worker may have ended the child, whose park its caller shows until it is next touched.
    const isOver = child !== undefined && (await store.head(child.sessionId)).status === "failed";
    return ledger.add("look", { sessionId, owner: child?.sessionId ?? sessionId, seq, state, resumeAt, shown, isOver });
  }

  function intend({ pending: { transitions, approvers } }, looked, approves = !oneIn(5)) {
    const { to, type } = approves ? transitions[0] : pick(transitions.slice(1));
    const intent = { ...looked, to, approves: type === "approve", by: approvers[0] ?? "carol", comment: fresh() };
    intents.push(intent);
    return intent;
  }

  async function decide(intent, worker) {
    const { to, by, comment, resumeAt } = intent;
    ledger.add("decision", { ...intent, isLate: resumeAt !== undefined && site.now > Date.parse(resumeAt) });
    const taken = await send(
      intent.sessionId,
      { decision: { to, by, comment, seq: oneIn(4) ? undefined : intent.seq } },
      worker,
    );
    if (taken) ledger.add("input", { sessionId: intent.sessionId, parts: [comment], ...taken });
  }

  const fire = () => {
    if (oneIn(10)) amount = 1 + random.below(MOST);
    return sendSeeds((seeds) => seeds, { amount });
  };
  const deliver = () => sendSeeds((seeds) => ({ delivery: { trigger: "parcel", ...seeds } }));
  const resume = (id = sessionId) => ask(({ runtime }) => runtime.resume(id, RUN));

  async function fork() {
    const { steps } = await sessions.get(sessionId);
    const forked = { at: Math.max(1, steps - random.below(oneIn(2) ? 4 : steps)), sessionId: `${first}-${fresh()}` };
    await ask(({ runtime }) => runtime.fork(sessionId, forked));
    if (!(await store.head(forked.sessionId))) return;
    sessionIds.push(forked.sessionId);
    await resume(forked.sessionId);
    if (oneIn(2)) sessionId = forked.sessionId;
  }

  /** An operator tells the truth, having looked each key up in the payment system. */
  async function settle() {
    const family = [await sessions.export(sessionId)];
    for (const { sessionId: id, children, unsettled = [] } of family) {
      family.push(...children);
      for (const { id: call, idempotencyKey } of unsettled.filter(({ tool }) => tool === "pay")) {
        await ask(({ runtime }) => runtime.settle(id, { call, done: ledger.hasPaid(idempotencyKey), by: "olga" }));
      }
    }
  }

  /** One that does not load is left in place, and the workers keep what they had. The second may not hear of it. */
  async function edit() {
    site.edit();
    for (const worker of site.workers.slice(0, oneIn(3) ? 1 : 2)) await ask(({ runtime }) => runtime.reload(), worker);
  }

  async function idle() {
    site.now += 2 * HOUR_MS;
    if (oneIn(2)) await ask(({ runtime }) => runtime.wake(sessionId, RUN));
  }

  /** What gets the session on towards a payment, or on from one. */
  async function goOn(view) {
    if (view.status === "running") return resume();
    if (view.pending?.channel === "input") return oneIn(3) ? fire() : deliver();
    if (!view.pending) return view.unsettled && oneIn(3) ? settle() : fire();
    const looked = await look(view);
    if (!oneIn(8)) return decide(intend(view, looked));
    return Promise.all(site.workers.map((worker) => decide(intend(view, looked, oneIn(2)), worker)));
  }

  const upsets = [
    fire,
    fire,
    deliver,
    fork,
    settle,
    idle,
    () => (oneIn(2) ? edit() : fire()),
    () => ask(({ runtime }) => site.cancel(runtime, sessionId)),
    () => intents.length > 0 && decide(pick(intents)),
    () => intents.length > 0 && decide(intents.at(-1)),
    () => (site.prices = `The prices are now ${fresh()}.`),
  ];

  let seen;
  for (let act = 0; act < ACTS; act++) {
    const view = latest?.sessionId === sessionId ? latest : await sessions.get(sessionId);
    if (view && random.below(5) < 2) {
      // Someone opens a decision before things change under it, and may send their answer much later.
      const park = view.pending?.channel === "decision" && `${sessionId} ${view.pending.seq}`;
      if (park && park !== seen) intend(view, await look(view));
      seen = park;
      await pick(upsets)();
    } else {
      await (view ? goOn(view) : fire());
    }
    await Promise.all(ledger.unfinished.splice(0));
  }

  // What was queued or interrupted gets its turn.
  site.isCalm = true;
  const exports = [];
  for (const id of sessionIds) {
    for (let tries = 0; (await sessions.queued(id)) || (await store.head(id))?.status === "running"; tries++) {
      if (tries === MOST_RESUMES) {
        ledger.add("stuck", { sessionId: id });
        break;
      }
      await ask(({ runtime }) => runtime.resume(id, RUN));
      // A decision that no worker's version takes is held back for a while, in case one is about to catch up.
      if (tries > 0) site.now += HOUR_MS;
      await Promise.all(ledger.unfinished.splice(0));
    }
    if (await store.head(id)) exports.push(await sessions.export(id));
  }
  site.isCalm = false;
  return exports;
}
