// A model that makes a call again after it was cut off.
import { expect, test } from "vitest";
import { blocking, calling, chat, failureOf, recording, rig, scripted, textsOf } from "../support/rig.js";

const paying = (order: string) => calling("pay", { order });

test.each([
  ["no rule", []],
  ["a limit with room", [{ tool: "pay", limit: { calls: 9 } }]],
])("under %s, a call that a crash cut off is made again only in a later turn", async (_, rules) => {
  const site = rig({ main: chat(["pay"], { rules }) });
  const stuck = blocking();
  const first = await site.open({ tools: { pay: stuck }, model: scripted({ talk: [paying("A")] }) });
  const stopped = failureOf(first.workflow.send("s", { message: "Pay." }));
  await stuck.started;
  await first.stop();
  await stopped;

  const pay = recording();
  const model = scripted({ talk: [paying("A"), paying("B"), { say: "Unsure." }, paying("A"), { say: "Paid." }] });
  const { workflow, sessions } = await site.open({ tools: { pay }, model });
  await workflow.send("s", { message: "Nothing has arrived. Try again." });
  expect(pay.calls.map(({ input }) => input.order)).toEqual(["B", "A"]);
  expect(textsOf(await sessions.get("s"), "tool")[1]).toContain("call.unsettled");
});

test.each([
  ["timed out", false, () => new Promise(() => {}), 1],
  ["timed out and is idempotent", true, () => new Promise(() => {}), 2],
  ["threw", false, () => Promise.reject(new Error("Busy.")), 2],
])("the repeat of a call that %s", async (_, idempotent, handler, calls) => {
  const pay = Object.assign(recording(handler, idempotent), { timeoutMs: 20 });
  const model = scripted({ talk: [paying("A"), paying("A"), { say: "Sorry." }] });
  const { workflow } = await rig({ main: chat(["pay"]) }).open({ tools: { pay }, model });
  await workflow.send("s", { message: "Pay." });
  expect(pay.calls).toHaveLength(calls);
});
