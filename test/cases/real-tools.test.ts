import { expect, test } from "vitest";
import { advance, call, runOne, sale, shop } from "../support/cases.js";
import { recording } from "../support/rig.js";

const FILE = "workflows/shop/workflow.yaml";
const getOrder = () => recording(() => ({ total: 20 }));
const unmocked = { ...sale, mocks: [{ tool: "get_order", whenInput: { id: "another" }, result: {} }] };

test("an unmocked call fails the case and runs nothing, though the workflow handles the error", async () => {
  const get_order = getOrder();
  const model = { intake: [advance("price")], sorry: [{ say: "Sorry." }] };
  const { failures, steps } = await runOne({ ...unmocked, model }, { tools: { get_order } });
  expect(failures).toMatchObject([{ actual: expect.stringMatching(/'get_order' matches {"id":"ORD-1"}.*realTools/) }]);
  expect([steps.map(({ status }) => status), get_order.calls]).toEqual([["failed", "not-executed"], []]);
});

test("so does a child's call of a tool that is only idempotent", async () => {
  const get_order = recording(() => "", true);
  const model = {
    intake: [call("archmax_workflow_stock", { item: "pen" }), { say: "None." }],
    "stock/count": [call("get_order"), { say: "None." }],
  };
  expect((await runOne({ steps: sale.steps, model }, { tools: { get_order } })).status).toBe("failed");
  expect(get_order.calls).toEqual([]);
});

test.each([
  ["is readOnly", { readOnly: true, idempotent: true }, ""],
  ["is named in tests.realTools", {}, "tests: { realTools: [get_order] }"],
])("a tool runs if it %s", async (_, marks, settings) => {
  const tool = getOrder();
  const result = await runOne(
    unmocked,
    { tools: { get_order: { ...tool, ...marks } } },
    { [FILE]: shop[FILE] + settings },
  );
  expect([result.failures, tool.calls.length]).toEqual([[], 1]);
});

test("ranTool and notRanTool see what reached a tool from any caller, and not what was blocked", async () => {
  const model = {
    intake: [call("get_order", { id: "theirs" }), call("archmax_workflow_stock", { item: "pen" }), advance("price")],
    "stock/count": [call("get_order", { id: "of the child" }), { say: "Ten." }],
    done: [{ say: "Sold." }],
  };
  const ran = (id: string) => ({ name: "get_order", input: { id } });
  const holding = [
    { ranTool: ran("ORD-1") },
    { ranTool: ran("/child/") },
    { ranTool: { name: "get_order", count: 2 } },
    { notRanTool: ran("theirs") },
  ];
  const missing = [
    { ranTool: ran("theirs") },
    { ranTool: { name: "get_order", count: 1 } },
    { notRanTool: ran("ORD-1") },
  ];
  const { steps, failures } = await runOne({ ...sale, model, steps: [{ send: "Go." }, ...holding, ...missing] });
  expect(steps.map(({ status }) => status)).toEqual([...Array(5).fill("passed"), ...Array(3).fill("failed")]);
  expect(failures[0].actual).toBe('it ran get_order {"id":"of the child"}, get_order {"id":"ORD-1"}');
});

test("notRanTool of a control, which could never fail, is refused", async () => {
  const steps = [{ send: "Go." }, { notRanTool: { name: "archmax_advance" } }];
  await expect(runOne({ ...sale, steps })).rejects.toThrow("does not see the control tools");
});
