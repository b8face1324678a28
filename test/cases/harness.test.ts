// What the cases of a workspace that was written for the archmax harness rely on.
import { expect, test } from "vitest";
import { call, runOne } from "../support/cases.js";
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
