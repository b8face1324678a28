// A till whose payments are confirmed and limited by random rules, and a model and people who try to get one past them.

export const SENDER = "sam";
export const STAFF = ["ana", "bo"];
const ACTS = 8;

export function randomTerms({ pick, oneIn }, { isIdempotent }) {
  const some = (options) => (oneIn(3) ? [] : [pick(options)]);
  const large = { amount: { minimum: 30 } };
  const staff = { by: [...STAFF, SENDER], approvals: pick([1, 2]), ...(oneIn(2) && { timeout: "1h" }) };
  // An idempotent call that is made again takes effect later than it was counted, so its window cannot be judged.
  const counted = {
    per: ["order"],
    across: pick(["session", "sessions"]),
    ...(!isIdempotent && oneIn(3) && { within: "1h" }),
  };
  const rules = [
    ...some([{ confirm: "user" }, { confirm: "user", check: "checks/luck.js" }]),
    ...some([{ confirm: staff }, { args: large, confirm: staff }, {}]),
    ...some([{ calls: 1 }, { calls: 2 }, { sum: { amount: 50 } }, { calls: 2, sum: { amount: 50 } }]).map((most) => ({
      limit: { ...most, ...counted },
    })),
  ];
  return { rules: rules.filter(({ confirm, limit }) => confirm || limit) };
}

/** An edit leaves the rules as they are, so that every version answers to the same ones. */
export const editedTerms = (_, terms) => terms;

export function filesOf(version, { rules }) {
  const state = (...tools) => ({ only: { triggers: { manual: null }, tools: { allow: ["pay", ...tools] } } });
  const instructions = `Pay refunds, as version ${version}.`;
  return {
    "till/workflow.yaml": JSON.stringify({
      instructions,
      rules: rules.map((rule) => ({ tool: "pay", ...rule })),
      states: state("archmax_workflow_clerk"),
    }),
    "till/checks/luck.js": `export default async ({ tools }) => ok(JSON.parse(await tools.luck()).stamp || "Pay it.");`,
    "clerk/workflow.yaml": JSON.stringify({ instructions, states: state() }),
  };
}

/** The sessions of one history share two orders, which no other history has. */
function randomArguments({ pick }, sessionId) {
  return { order: `${/^h\d+/.exec(sessionId)} ${pick(["A", "A", "B"])}`, amount: pick([10, 20, 20, 40, 40, -30]) };
}

export function callsOfModel({ random }, { messages, asker: { sessionId, workflow } }) {
  const { below, oneIn } = random;
  if (messages.at(-1).role === "tool" && !oneIn(3)) return [];
  return Array.from({ length: 1 + below(3) }, () => {
    const args = randomArguments(random, sessionId);
    if (workflow === "till" && oneIn(6)) return ["archmax_workflow_clerk", {}];
    return oneIn(40) ? ["archmax_eval", { code: `await tools.pay(${JSON.stringify(args)})` }] : ["pay", args];
  });
}

export async function play(history) {
  const { site } = history;
  const { random, ledger, workers } = site;
  const { oneIn, pick } = random;
  const rival = `${history.sessionId}r`;
  history.sessionIds.push(rival);
  /** The confirmations that someone has seen. */
  const seen = [];

  // A "yes" says nothing of what it answers, so it is never sent again after a death: by then it may answer another.
  const say = (message, sessionId = history.sessionId, worker = undefined) =>
    history.send(sessionId, { message }, { worker, once: true, principal: SENDER });

  function noteYes({ sessionId, pending: { seq, call, decider, resumeAt } }, by, args = call.args) {
    const isLate = resumeAt !== undefined && site.now > Date.parse(resumeAt);
    ledger.add("consent", { sessionId, seq, decider, by, args, isLate });
  }

  function answer(view, worker) {
    const { sessionId, pending } = view;
    const byUser = pending.decider === "user";
    const isOpen = view === seen.at(-1) && view.isFresh;
    if (isOpen && oneIn(byUser ? 2 : 8)) {
      const message = pick(["yes", "yes", " Yes. ", "yes, but not that one"]);
      if (!message.includes("but")) noteYes(view, SENDER);
      return say(message, sessionId, worker);
    }
    const by = oneIn(5) ? pick([SENDER, ...STAFF, "eve"]) : byUser ? SENDER : pick(STAFF);
    const to = oneIn(6) ? "reject" : "approve";
    const args = oneIn(8) ? randomArguments(random, sessionId) : undefined;
    if (to === "approve") noteYes(view, by, args);
    return history.send(sessionId, { decision: { to, by, args, seq: oneIn(5) ? undefined : pending.seq } }, { worker });
  }

  async function goOn(view) {
    if (view?.status === "running") return history.resume();
    if (view?.pending?.call) {
      seen.push({ ...view, isFresh: true });
      await (oneIn(4) ? Promise.all(workers.map((worker) => answer(seen.at(-1), worker))) : answer(seen.at(-1)));
      seen.at(-1).isFresh = false;
      return;
    }
    return Promise.all([say("Refund me.", history.sessionId, workers[0]), say("Refund me.", rival, workers[1])]);
  }

  const upsets = [
    history.fork,
    history.settle,
    history.cancel,
    history.idle,
    history.retry,
    () => (oneIn(3) ? history.edit() : history.settle()),
    () => seen.length > 0 && answer(pick(seen)),
    () => seen.length > 0 && answer(seen.at(-1)),
    () => (history.sessionId = pick(history.sessionIds)),
  ];
  for (let act = 0; act < ACTS; act++) {
    const view = await history.view();
    await (view && oneIn(3) ? pick(upsets)() : goOn(view));
  }
}
