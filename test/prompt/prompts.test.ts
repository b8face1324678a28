// What the models are sent, and what a run announces.
import { expect, test } from "vitest";
import {
  advance,
  call,
  code,
  edges,
  flow,
  human,
  keep,
  manual,
  say,
  set,
  together,
  workflowFiles,
} from "../support/flow.js";

test("a state is shown its own edges, each marked with what it leads to, and no more of the graph", async () => {
  const grader = { type: "grader", instructions: "CRITERIA", transitions: edges("far") };
  const a = { ...manual, transitions: [...edges("ask", "grade", "run", "end"), { to: "next" }] };
  const next = { instructions: "Carry on.", transitions: edges("far") };
  const { send, requests } = await flow(
    { states: { a, ask: human("far"), grade: grader, run: code("run"), end: {}, next, far: {} } },
    { scripts: { run: "// SOURCE" }, answers: { a: [say("Hi.")] } },
  );
  await send();
  expect(requests[0]?.system.state.split("\n").slice(-5)).toEqual([
    "- to `ask` (human decision node) — Towards ask.",
    "- to `grade` (grader) — Towards grade.",
    "- to `run` (code) — Towards run.",
    "- to `end` (terminal) — Towards end.",
    "- to `next` — Carry on.",
  ]);
  expect(JSON.stringify(requests[0]?.system)).not.toMatch(/CRITERIA|SOURCE|\bfar\b/);
});

test("the default prompt fits in 9,000 characters, and each request of a visit extends the last", async () => {
  const { send, requests } = await flow(
    { states: { a: { ...manual, transitions: edges("b") }, b: {} } },
    { answers: { a: [set({ title: "T", found: 1 }), call("ls"), say("Done.")] } },
  );
  await send();
  const [first, ...later] = requests;
  expect(JSON.stringify([first?.system, first?.tools]).length).toBeLessThan(9000);
  for (const [index, { system, tools, messages }] of later.entries()) {
    const before = requests[index];
    expect([system, tools, messages.slice(0, -2)]).toEqual([before?.system, before?.tools, before?.messages]);
  }
});

test("a child's opening note lists short scalars up to 1,000 characters, and names the rest", async () => {
  const fitting = Object.fromEntries([..."abcde"].map((name) => [name, name.repeat(200)]));
  const inputs = { long: "x".repeat(201), list: [1], ...fitting, over: 1 };
  const { send, agent } = await flow(
    { states: { a: { ...manual, tools: { allow: ["archmax_workflow_child"] } } } },
    {
      files: workflowFiles("child", { states: { c: { triggers: { manual: { requires: Object.keys(inputs) } } } } }),
      answers: { a: [call("archmax_workflow_child", inputs), say("Done.")], "child/c": [say("Seen.")] },
    },
  );
  await send();
  const opening = (await agent.sessions.get("s~1"))?.messages[0];
  expect(opening).toMatchObject({ role: "runtime", note: "opening", text: expect.stringContaining(fitting.e ?? "") });
  expect(opening?.text).toMatch(/archmax_get_variables: long, list, over\.$/);
});

test("of siblings' returns the last in call order wins, but none replaces the caller's own or an owned name", async () => {
  const returns = ["kept", "mine", "owned"];
  const source = `if (args.variables.n === 1) for (let i = 0; i < 5; i++) await tools.ls();
    ${keep("args.variables.n")} await tools.archmax_set_variables({ variables: { mine: 0, owned: 0 } });`;
  const child = { states: { c: code("c", { triggers: { manual: { requires: ["n"], returns } } }) } };
  const delegate = (n: number) => call("archmax_workflow_child", { n });
  const { send } = await flow(
    { states: { a: { ...manual, locks: ["owned"], tools: { allow: ["archmax_workflow_child"] } } } },
    {
      files: workflowFiles("child", child, { c: source }),
      answers: { a: [set({ mine: "own" }), together(delegate(1), delegate(2)), say("Done.")] },
    },
  );
  const { kept, mine, owned } = (await send()).variables;
  expect([kept, mine?.value, owned]).toEqual([{ value: 2, locked: false }, "own", undefined]);
});

test("a grader's run is bracketed by events, streams no text, and announces its move afterwards", async () => {
  const grader = { ...manual, type: "grader", instructions: "Check.", transitions: edges("end") };
  const { send, events } = await flow(
    { states: { grade: grader, end: code("end") } },
    { scripts: { end: "" }, answers: { grade: [{ ...advance("end"), say: "Looks fine." }] } },
  );
  expect((await send()).reply).toBe("");
  const types = events.map(({ type }) => type).filter((type) => type !== "model-start");
  expect(types.slice(types.indexOf("grader-start"), types.indexOf("note")).join(" ")).toBe(
    "grader-start model-usage tool-called tool-result grader-result advance state-leave state-enter",
  );
  expect(events.find(({ type }) => type === "tool-called")).not.toHaveProperty("origin");
  expect(events.map(({ seq, sessionId }) => [seq, sessionId])).toEqual(events.map((_, index) => [index + 1, "s"]));
});
