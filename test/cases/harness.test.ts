// What the cases of a workspace that was written for the archmax harness rely on.
import { describe, expect, test } from "vitest";
import { call, runOne, shop } from "../support/cases.js";
import { answering } from "../support/rig.js";

test("triggerArrival holds for a delivery's trigger, and for no other", async () => {
  const model = { intake: [{ say: "Waiting.", ...call("archmax_wait", { reason: "stock" }) }, { say: "Here." }] };
  const arrivals = ["manual", "arrived", "restock"].map((triggerArrival) => ({ triggerArrival }));
  const { failures } = await runOne({
    model,
    steps: [{ send: "Go." }, { deliver: { trigger: "arrived" } }, ...arrivals],
  });
  expect(failures).toMatchObject([{ expected: 'triggerArrival: "restock"', actual: "arrived by manual, arrived" }]);
});

test("grade sees the turns before the last", async () => {
  const judge = answering(() => '{"score":1}');
  const model = { intake: [{ say: "Which pen?" }, { say: "Noted." }] };
  const steps = [{ send: "A pen." }, { send: "The red one." }, { grade: { closedQA: "Did it ask?", atLeast: 1 } }];
  await runOne({ model, steps }, { model: judge });
  const { reply, record } = JSON.parse(judge.requests[0].messages[0].text);
  expect([reply, record.messages.map(({ text }) => text)]).toEqual([
    "Noted.",
    ["A pen.", "Which pen?", "The red one.", "Noted."],
  ]);
});

test("a case's ids keep their digits", async () => {
  const { failures } = await runOne(`variables: { ids: [01234, +4930123, 1311768467463790321, 1.50] }
model: { intake: [{ say: Noted. }] }
steps:
  - send: Go.
  - variables: { expect: { ids: ["01234", "+4930123", "1311768467463790321", 1.5] } }
`);
  expect(failures).toEqual([]);
});

describe("a mocked sub-workflow", () => {
  const STOCK = "workflows/stock/workflow.yaml";
  const returning = "requires: [item], returns: [{ name: left, type: integer }, { name: sheet, type: file }]";
  const files = { [STOCK]: shop[STOCK].replace("requires: [item]", returning) };
  const returns = { left: 3, sheet: "scratchpad/count/pens.csv" };

  function runWith(mock: object, assertions: object[], after: object[] = []) {
    const count = { tool: "archmax_workflow_stock", input: { item: "pen" } };
    const testCase = {
      workspace: { [returns.sheet]: "pen,3" },
      mocks: [{ tool: count.tool, ...mock }],
      model: { intake: [{ call: [count, count] }, ...after, { say: "Counted." }] },
      steps: [{ send: "Go." }, ...assertions],
    };
    return runOne(testCase, {}, files);
  }

  test.each([{ message: "Three.", returns }, returns])("is a dispatch, whose returns come up: %#", async (result) => {
    const sheet = "scratchpad/attachments/pens-1.csv";
    const copied = `await tools.read_file({ file_path: await tools.read_file({ file_path: "${sheet}" }) })`;
    const assertions = [
      { succeeded: true },
      { ranWorkflow: { workflow: "stock", count: 2 } },
      { ranTool: { name: "archmax_workflow_stock", count: 2 } },
      { variables: { expect: { left: 3, sheet } } },
      { ranTool: { name: "read_file", input: { file_path: "pen,3" } } },
    ];
    const { failures } = await runWith({ result }, assertions, [call("archmax_eval", { code: copied })]);
    expect(failures).toEqual([]);
  });

  test.each([
    [{ result: { returns: { left: 3 } } }, "it lacks 'sheet'"],
    [{ result: "Three." }, "write its result as"],
    [{ result: { ...returns, left: "3" } }, "must be an integer"],
    [{ result: { ...returns, sheet: "scratchpad/none.csv" } }, "no readable file"],
    [{ error: "Down." }, "Down."],
  ])("fails as a child does: %j", async (mock, rejected) => {
    const { failures } = await runWith(mock, [
      { ranWorkflow: { workflow: "stock", status: "error", count: 2 } },
      { rejected },
    ]);
    expect(failures).toEqual([]);
  });
});
