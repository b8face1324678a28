import { expect, test } from "vitest";
import { inspectWorkflow } from "../../src/workspace/definition.js";
import { advance, code, edges, flow, human, manual, say, workflowFiles } from "../support/flow.js";
import { workspace } from "../support/workspace.js";

const paysAfterReview = { tool: "pay", after: "review" };
const granted = { tools: { allow: ["pay"] } };
const callsChild = { tools: { allow: ["archmax_workflow_child"] } };
const hook = { script: "hooks/h.js" };

/** The errors of work → review → pay | declined, with `changes` laid over its states. */
async function errorsOf(
  changes = {},
  { root = {}, files = {}, essentialTools = [] as string[], source = "await tools.pay();" } = {},
) {
  const base = {
    work: { ...manual, transitions: edges("review") },
    review: human("pay", "declined"),
    pay: granted,
    declined: {},
  };
  const slugs = Object.keys({ ...base, ...changes });
  const states = Object.fromEntries(slugs.map((slug) => [slug, { ...base[slug], ...changes[slug] }]));
  const document = { guarantees: [paysAfterReview], ...root, states };
  const rootDir = workspace({ ...workflowFiles("main", document, { "hooks/h.js": source, s: "" }), ...files });
  const { diagnostics } = await inspectWorkflow(rootDir, "main", { tools: new Set(["pay"]), essentialTools });
  return diagnostics.filter(({ severity }) => severity === "error").map(({ message }) => message);
}

/** `child` and the workflows below it, each of which calls all the later ones if `dense`, and else the next. */
function nested(count: number, dense = false) {
  const slugs = Array.from({ length: count }, (_, index) => (index === 0 ? "child" : `child-${index}`));
  const files = slugs.map((slug, index) => {
    const calls = slugs.slice(index + 1, dense ? undefined : index + 2).map((next) => `archmax_workflow_${next}`);
    return workflowFiles(slug, { states: { a: { ...manual, tools: { allow: calls.length > 0 ? calls : ["pay"] } } } });
  });
  return Object.assign({}, ...files);
}

const stepsOf = (errors: string[]) => errors.map((message) => message.split(/\n +\d+\. /).slice(1));
const START = "trigger: 'manual' starts in 'work'";

test.each([
  ["the plain gate", {}, {}],
  ["a failure after the gate", { declined: { on_error: "pay" } }, {}],
  ["a grant in the human state, where nothing runs", { review: granted }, {}],
  ["a hook behind the decision", { pay: { before: hook } }, {}],
  ["an early hook that does not name the tool", { work: { after: hook } }, { source: "await tools.ls();" }],
  ["an early hook that only speaks of the tool", { work: { after: hook } }, { source: "veto('Do not pay yet.');" }],
  ["a grant that is nested deeper than a call can go", { work: callsChild }, { files: nested(4) }],
  [
    "a workflow-wide grant that is forbidden early",
    { work: { tools: { forbid: ["pay"] } } },
    { root: { tools: { allow_always: ["pay"] } } },
  ],
  [
    "a child whose grant is out of reach",
    { work: callsChild },
    { files: workflowFiles("child", { states: { a: manual, b: { ...granted, triggers: { other: null } } } }) },
  ],
])("holds with %s", async (_, changes, options) => {
  expect(await errorsOf(changes, options)).toEqual([]);
});

test.each([
  [
    "an edge",
    { work: { transitions: edges("review", "pay") } },
    {},
    [START, "agent: 'work' → 'pay'", "agent: 'pay' can call 'pay'"],
  ],
  [
    "a second trigger",
    { pay: { triggers: { cron: null } } },
    {},
    ["trigger: 'cron' starts in 'pay'", "agent: 'pay' can call 'pay'"],
  ],
  [
    "the gate's own on_error",
    { review: { on_error: "pay" } },
    {},
    [START, "agent: 'work' → 'review'", "on_error: 'review' → 'pay'", "agent: 'pay' can call 'pay'"],
  ],
  [
    "a timeout",
    { review: { timeout: { after: "1d", to: "pay" } } },
    {},
    [START, "agent: 'work' → 'review'", "timeout: 'review' → 'pay'", "agent: 'pay' can call 'pay'"],
  ],
  ["a script's grant", { work: code("s", granted) }, {}, [START, "code: 'work' can call 'pay'"]],
  [
    "a guarded grant",
    { work: { tools: { allow: [{ tool: "pay", args: { n: ["1"] } }] } } },
    {},
    [START, "agent: 'work' can call 'pay'"],
  ],
  ["an essential tool", {}, { essentialTools: ["pay"] }, [START, "agent: 'work' can call 'pay'"]],
  [
    "a hook on the gate",
    { review: { before: hook } },
    {},
    [START, "hook: hooks/h.js, before 'review', can call 'pay'"],
  ],
  [
    "a hook's computed name",
    { work: { after: hook } },
    { source: "await tools[args.variables.x]();" },
    [START, "hook: hooks/h.js, after 'work', can call 'pay'"],
  ],
  [
    "a sub-workflow",
    { work: callsChild },
    { files: workflowFiles("child", { states: { a: { ...manual, ...granted } } }) },
    [
      START,
      "agent: 'work' can call 'archmax_workflow_child'",
      "sub-workflow: 'child' starts in 'a'",
      "agent: 'a' can call 'pay'",
    ],
  ],
])("is broken by %s, and prints the shortest way", async (_, changes, options, steps) => {
  expect(stepsOf(await errorsOf(changes, options))).toEqual([steps]);
});

test("follows sub-workflows as deep as they can nest, and takes the shortest of very many ways through them", async () => {
  const lengthsOf = async (files: object) =>
    stepsOf(await errorsOf({ work: callsChild }, { files })).map((steps) => steps.length);
  expect(await lengthsOf(nested(3))).toEqual([8]);
  expect(await lengthsOf(nested(40, true))).toEqual([6]);
});

test("prefers a call one state further on to a longer way through a sub-workflow", async () => {
  const work = { ...callsChild, transitions: edges("review", "pay") };
  expect(stepsOf(await errorsOf({ work }, { files: nested(1) }))).toEqual([
    [START, "agent: 'work' → 'pay'", "agent: 'pay' can call 'pay'"],
  ]);
});

test("finds the one broken guarantee among a thousand, with a hook in every state", async () => {
  const slugs = Array.from({ length: 1_000 }, (_, index) => `s${index}`);
  const chain = slugs.map((slug, index) => [
    slug,
    { before: hook, tools: { allow: [`t${index}`] }, transitions: edges(slugs[index + 1] ?? "pay", "work") },
  ]);
  const states = { ...Object.fromEntries(chain), work: { transitions: edges("review", "s0") } };
  states.s499.on_error = "s500";
  const guarantees = slugs.slice(1).map((_, index) => ({ tool: `t${index + 1}`, after: `s${index}` }));
  const errors = await errorsOf(states, { root: { guarantees }, source: "await tools.ls();" });
  expect(errors).toEqual([expect.stringContaining("'t500' is called only after 's499'")]);
});

test("can name one edge, a state to enter, or several milestones", async () => {
  const refine = { declined: { transitions: edges("pay") } };
  const with_ = (guarantee: object) => errorsOf(refine, { root: { guarantees: [guarantee] } });
  expect(await with_({ state: "pay", after: ["work", "review"] })).toEqual([]);
  expect(stepsOf(await with_({ state: "pay", after: ["work", { state: "review", to: "pay" }] }))).toEqual([
    [START, "agent: 'work' → 'review'", "human: 'review' → 'declined'", "agent: 'declined' → 'pay'"],
  ]);
});

test.each([
  [{ tool: "pya", after: "review" }, "Did you mean 'pay'?"],
  [{ tool: "pay", after: "reveiw" }, "Did you mean 'review'?"],
  [{ tool: "pay", after: { state: "review", to: "work" } }, "no transition to 'work'"],
  [{ tool: "pay", after: "declined" }, "no transition to leave by"],
  [{ tool: "pay", state: "pay", after: "review" }, "exactly one"],
  [{ tool: "pay", after: [] }, "empty"],
])("that would hold only because it is miswritten is refused: %j", async (guarantee, message) => {
  expect(await errorsOf({}, { root: { guarantees: [guarantee] } })).toEqual([expect.stringContaining(message)]);
});

test("a hook that hides the tool's name from the proof is refused the tool", async () => {
  const source = `export default async (input) => {
    const all = Object.values(input).find((value) => value?.ls);
    await all["yap".split("").reverse().join("")]?.();
    return ok();
  };`;
  const states = {
    work: { ...manual, after: hook, transitions: edges("review") },
    review: human("paid"),
    paid: granted,
  };
  const setup = {
    scripts: { "hooks/h.js": source },
    results: { pay: "" },
    answers: { work: [advance("review")], review: [say("Sent on.")] },
  };
  const [guaranteed, open] = [
    await flow({ guarantees: [paysAfterReview], states }, setup),
    await flow({ states }, setup),
  ];
  await Promise.all([guaranteed.send(), open.send()]);
  expect([guaranteed.effects.length, open.effects.length]).toEqual([0, 1]);
});
