// Everyone but the model: senders, deciders, operators and editors, who act at random and at the worst moment.
import { EVIDENCE, MOST } from "./workflows.mjs";

const ACTS = 8;

export async function play(history) {
  const { site, sessions, store } = history;
  const { random, ledger, fresh } = site;
  const { oneIn, pick } = random;
  /** Every decision that someone has made up their mind to, sent or not. */
  const intents = [];
  let amount = 10;

  /** An input whose every part is a word that can be looked for afterwards. */
  async function sendSeeds(wrap, given) {
    const [message, remark, upload] = [fresh(), oneIn(2) && fresh(), oneIn(5) && fresh()];
    const tampering =
      oneIn(3) &&
      pick([{ amount: 99 }, { amount: MOST * 100 }, { payee: fresh() }, { memo: fresh() }, { checked: "forged" }]);
    const variables = { ...given, ...tampering, ...(remark && { [`v_${remark}`]: `value ${remark}` }) };
    const files = upload ? { [`f_${upload}`]: { name: `${upload}.txt`, content: upload } } : undefined;
    const { sessionId } = history;
    const taken = await history.send(sessionId, wrap({ message: `message ${message}`, variables, files }));
    const parts = [`message ${message}`, remark && `value ${remark}`, upload && btoa(upload)].filter(Boolean);
    if (taken) ledger.add("input", { sessionId, parts, ...taken });
  }

  async function look({ sessionId, pending }) {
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
    const decision = { to, by, comment, seq: oneIn(4) ? undefined : intent.seq };
    const taken = await history.send(intent.sessionId, { decision }, { worker });
    if (taken) ledger.add("input", { sessionId: intent.sessionId, parts: [comment], ...taken });
  }

  const fire = () => {
    if (oneIn(10)) amount = 1 + random.below(MOST);
    return sendSeeds((seeds) => seeds, { amount });
  };
  const deliver = () => sendSeeds((seeds) => ({ delivery: { trigger: "parcel", ...seeds } }));

  /** What gets the session on towards a payment, or on from one. */
  async function goOn(view) {
    if (view.status === "running") return history.resume();
    if (view.pending?.channel === "input") return oneIn(3) ? fire() : deliver();
    if (!view.pending) return view.unsettled && oneIn(2) ? pick([history.settle, history.retry])() : fire();
    const looked = await look(view);
    if (!oneIn(8)) return decide(intend(view, looked));
    return Promise.all(site.workers.map((worker) => decide(intend(view, looked, oneIn(2)), worker)));
  }

  const upsets = [
    fire,
    fire,
    deliver,
    history.fork,
    history.settle,
    history.idle,
    history.cancel,
    () => pick([history.edit, history.retry])(),
    () => intents.length > 0 && decide(pick(intents)),
    () => intents.length > 0 && decide(intents.at(-1)),
    () => (site.prices = `The prices are now ${fresh()}.`),
  ];

  let seen;
  for (let act = 0; act < ACTS; act++) {
    const view = await history.view();
    if (view && random.below(5) < 2) {
      // Someone opens a decision before things change under it, and may send their answer much later.
      const park = view.pending?.channel === "decision" && `${view.sessionId} ${view.pending.seq}`;
      if (park && park !== seen) intend(view, await look(view));
      seen = park;
      await pick(upsets)();
    } else {
      await (view ? goOn(view) : fire());
    }
  }
}
