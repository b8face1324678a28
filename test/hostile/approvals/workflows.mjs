// Random workflows that pay behind a guarantee. `desk` has the gates; `front` may call it, and it may call `payer`.
// Each version of them is drawn from its terms, and every payment names the version that it was made under.

export const EVIDENCE = ["scratchpad/claim.txt", "shared/prices.txt"];
export const FACTS = ["amount", "payee", "memo"];
export const MOST = 100;

const TERMS = {
  /** Who makes the call. */
  payer: ["agent", "agent", "grader", "code", "code", "code", "hook", "child-agent", "child-code"],
  gates: [["review"], ["review"], ["review", "finance"]],
  calls: [1, 1, 1, 2, "unlimited"],
  /** `open` has no guarantee and a way round the gates. `lax` lets a refusal through, and so must not load. */
  guarantee: ["bare", "bare", "bare", "bare", "named", "named", "open", "lax"],
  checked: [false, false, true],
  prepared: [false, true],
  approvers: [[], [], ["alice"], ["bob"]],
  timeout: [false, true],
  /** Where a payment, and a failure to pay, lead. */
  onward: ["none", "done", "done", "back"],
  onError: ["none", "none", "none", "back"],
  parts: [1, 1, 2],
};

export function randomTerms({ pick }) {
  const terms = Object.fromEntries(Object.entries(TERMS).map(([name, options]) => [name, pick(options)]));
  return terms.guarantee === "lax" ? { ...terms, guarantee: "bare" } : terms;
}

/** An edit changes a term or two, and mostly those that a decision rests on. */
export function editedTerms(random, terms) {
  const names = ["guarantee", "guarantee", "calls", "calls", "gates", "approvers", ...Object.keys(TERMS)];
  const changed = [random.pick(names), random.pick(names)].map((name) => [name, random.pick(TERMS[name])]);
  return { ...terms, ...(terms.guarantee === "open" && { guarantee: "bare" }), ...Object.fromEntries(changed) };
}

const edge = (to, type) => ({ to, type, description: `To ${to}.` });
const requiring = (...requires) => ({ manual: { requires } });
const AMOUNT = { name: "amount", type: "number", maximum: MOST };

/** A payment says whether it comes from the child. If not, it has the payment system read the claim, as it is by then. */
export const placeOf = (below) => (below ? { below } : { reads: EVIDENCE[0] });

/** It pays in parts, and `luck` says whether it carries on past a failure, fails afterwards, or varies its calls. */
function payingScript(version, { parts }, { below = false, ending = "" }) {
  return `export default async ({ tools, variables: { ${FACTS} } }) => {
    const { carriesOn, fails, stamp } = JSON.parse(await tools.luck());
    for (let part = 0; part < ${parts}; part++) {
      const paying = tools.pay({ version: ${version}, ...${JSON.stringify(placeOf(below))}, part, stamp, ${FACTS} });
      await (carriesOn ? paying.catch(() => {}) : paying);
    }
    if (fails) throw new Error("The mail is down.");
    ${ending}
  };`;
}

function deskOf(version, terms) {
  const { payer, gates, calls, guarantee, checked, prepared, approvers, timeout, onward, onError } = terms;
  const line = [
    "work",
    ...(checked ? ["check"] : []),
    gates[0],
    ...(prepared ? ["prepare"] : []),
    ...gates.slice(1),
    "pay",
  ];
  const after = (slug) => line[line.indexOf(slug) + 1];
  const back = prepared ? "prepare" : "work";
  const agent = (...targets) => ({ instructions: `Version ${version}.`, transitions: targets.map((to) => edge(to)) });
  const gate = (slug) => ({
    type: "human",
    instructions: "Pay it?",
    evidence: EVIDENCE,
    approvers,
    transitions: [edge(after(slug), "approve"), edge("work", "refine"), edge("declined", "reject")],
    ...(timeout && { timeout: { after: "1h", to: "work" } }),
  });

  const pay = {
    ...agent(...{ none: payer === "grader" ? ["done"] : [], done: ["done"], back: [back] }[onward]),
    tools: { allow: payer.startsWith("child") ? ["archmax_workflow_payer"] : ["pay", "luck"] },
    ...(onError === "back" && { on_error: back }),
    ...(payer === "grader" && { type: "grader" }),
    ...(payer === "code" && { type: "code", script: "scripts/pay.js", instructions: undefined }),
    ...(payer === "hook" && { after: { script: "hooks/pay.js" } }),
  };
  const states = {
    work: {
      ...agent(after("work"), ...(guarantee === "open" ? ["pay"] : [])),
      triggers: requiring(AMOUNT),
      requires: FACTS,
    },
    ...(checked && {
      check: { type: "code", script: "scripts/check.js", locks: ["checked"], transitions: [edge(gates[0])] },
    }),
    ...Object.fromEntries(gates.map((slug) => [slug, gate(slug)])),
    ...(prepared && { prepare: agent(after("prepare"), "work") }),
    pay,
    done: agent(),
    declined: agent(...(guarantee === "lax" ? ["pay"] : [])),
  };
  const milestones = gates.map((state) => (guarantee === "named" ? { state, to: after(state) } : state));
  return {
    instructions: "Pay a claim.",
    tools: { allow_always: ["write_file", "archmax_eval"] },
    guarantees: guarantee === "open" ? [] : [{ tool: "pay", after: milestones, calls }],
    states,
  };
}

/** By path under `workflows/`. */
export function filesOf(version, terms) {
  const desk = deskOf(version, terms);
  const [onward] = desk.states.pay.transitions;
  const advance = (to) => `await tools.archmax_advance({ to: "${to}", reason: "done" });`;
  const only = (state) => JSON.stringify({ instructions: "Do your part.", states: { only: state } });
  return {
    "front/workflow.yaml": only({ triggers: requiring(AMOUNT), tools: { allow: ["archmax_workflow_desk"] } }),
    "desk/workflow.yaml": JSON.stringify(desk),
    "desk/scripts/check.js": `export default async ({ tools }) => {
      await tools.archmax_set_variables({ variables: { checked: "by the gate" } }); ${advance(terms.gates[0])}
    };`,
    "desk/scripts/pay.js": payingScript(version, terms, { ending: onward && advance(onward.to) }),
    "desk/hooks/pay.js": payingScript(version, terms, { ending: "return ok();" }),
    "payer/workflow.yaml": only({
      triggers: requiring(...FACTS),
      tools: { allow: ["pay", "luck"] },
      ...(terms.payer === "child-code"
        ? { type: "code", script: "scripts/pay.js" }
        : { instructions: `Version ${version}.` }),
    }),
    "payer/scripts/pay.js": payingScript(version, terms, { below: true }),
  };
}
