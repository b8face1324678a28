import { expect, it } from "vitest";
import { defineFrom } from "../workspace/snapshot.js";
import { unsettledCalls } from "./effects.js";
import { fold } from "./fold.js";
import { refuseTool, unspentApprovals } from "./guarantees.js";

function definitionWith(calls) {
  const states = {
    review: { type: "human", triggers: { manual: null }, transitions: [{ to: "pay" }] },
    pay: { tools: { allow: ["pay"] }, transitions: [{ to: "done" }] },
    done: {},
  };
  const document = { guarantees: [{ tool: "pay", after: "review", calls }], states };
  return defineFrom("main", new Map([["main", { document, scripts: [] }]]));
}

// As release 0.1.0 wrote them: a park has no facts, and a call begins at its own record.
const pending = {
  channel: "decision",
  state: "review",
  seq: 1,
  evidence: [],
  approvers: [],
  transitions: [{ to: "pay" }],
};
const PARKED = [
  { type: "created", uid: "u", workflow: "main" },
  { type: "turn", disposition: "turn", definition: "", trigger: { id: "manual", entry: "review" } },
  { type: "variables", set: { amount: { value: 10 }, trigger: { value: "manual" } } },
  { type: "move", kind: "trigger", to: "review" },
  { type: "end", ending: { kind: "parked", pending } },
];
const APPROVED = [
  ...PARKED,
  { type: "turn", disposition: "decide", definition: "" },
  { type: "move", kind: "human", to: "pay", by: "fran" },
];
const CALLED = [
  ...APPROVED,
  { type: "answer", calls: [{ id: "c1", name: "pay", args: { amount: 10 } }] },
  { type: "call", id: "c1" },
  { type: "result", id: "c1", error: true, text: "Error: The line is down." },
];

it("reads facts, spent approvals and unsettled calls from a log of the first release", () => {
  const { machine } = definitionWith(1);
  expect(fold("s", PARKED).pending.facts).toEqual({ amount: 10 });
  expect(refuseTool(fold("s", APPROVED), machine, "pay", "c2")).toBeUndefined();
  expect(refuseTool(fold("s", CALLED), machine, "pay", "c2").rule).toBe("approval.spent");
  expect(unsettledCalls(fold("s", CALLED))).toMatchObject([{ id: "c1", idempotencyKey: "u-c1" }]);
});

it.each([
  ["that has not been used", APPROVED, 1, false, 1],
  ["that has a call left", CALLED, 2, false, 1],
  ["that is spent", CALLED, 1, false, 0],
  ["that is unlimited, once it has been used", CALLED, "unlimited", false, 0],
  ["whose call is out of reach", [...APPROVED, { type: "move", kind: "agent", to: "done" }], 1, false, 0],
  ["of a tool that only reads", APPROVED, 1, true, 0],
])("counts an approval %s", (_, records, calls, readOnly, count) => {
  const host = { policy: { essentialTools: [] }, tools: new Map([["pay", { readOnly }]]) };
  const unspent = unspentApprovals(fold("s", records), definitionWith(calls), host);
  expect(unspent).toEqual(Array(count).fill({ tool: "pay", state: "review", by: "fran" }));
});
