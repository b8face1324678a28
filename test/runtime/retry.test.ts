import { expect, test } from "vitest";
import { limits, ModelError } from "../../src/index.js";
import {
  answering,
  calling,
  chat,
  edges,
  failureOf,
  human,
  recording,
  rig,
  START,
  scripted,
  textsOf,
} from "../support/rig.js";

const refused = () => Promise.reject(new ModelError("refused", "The key was refused."));

const payout = (script: string) => ({
  main: {
    states: {
      screen: { ...START, type: "code", script: "scripts/screen.js", transitions: edges("review") },
      review: human("pay"),
      pay: { type: "code", script: "scripts/pay.js", tools: { allow: ["pay"] }, transitions: [{ to: "tell" }] },
      tell: { instructions: "Say so." },
    },
  },
  "main/scripts/screen.js": 'export default ({ tools }) => tools.archmax_advance({ to: "review", reason: "ok" });',
  "main/scripts/pay.js": `export default async ({ tools }) => {
    await tools.pay({ amount: 10 });
    ${script}
    await tools.archmax_advance({ to: "tell", reason: "paid" });
  };`,
});

test("a turn whose model failed after the payment goes on from there, once", async () => {
  const pay = recording();
  let isDown = false;
  const { workflow, sessions } = await rig(payout("")).open({
    tools: { pay },
    model: answering(() => (isDown ? refused() : "Paid.")),
  });
  await workflow.send("s", { message: "Refund." });
  await expect(workflow.retry("s")).rejects.toThrow("it is awaiting_decision");
  isDown = true;
  await expect(workflow.decide("s", { to: "pay" })).rejects.toThrow("refused");
  await expect(workflow.retry("s")).rejects.toThrow("refused");
  isDown = false;

  const both = await Promise.allSettled([workflow.retry("s"), workflow.retry("s")]);
  expect(both).toMatchObject([
    { value: { kind: "completed", disposition: "retry", reply: "Paid." } },
    { status: "rejected" },
  ]);
  expect([pay.calls.length, textsOf(await sessions.get("s"), "user")]).toEqual([1, ["Refund."]]);
});

test("a rejected code state runs again as it has been mended, and repeats no call", async () => {
  const pay = recording();
  const site = rig(payout('throw new Error("a slip");'));
  const { runtime, workflow } = await site.open({ tools: { pay }, model: answering(() => "Done.") });
  await workflow.send("s", { message: "Refund." });
  expect((await workflow.decide("s", { to: "pay" })).kind).toBe("rejected");
  site.edit(payout(""));
  await runtime.reload();
  await workflow.enqueue("s", { retry: true });
  expect([(await workflow.resume("s")).state, pay.calls.length]).toEqual(["tell", 1]);
});

test("an agent that stopped without its returns is told why", async () => {
  const main = { states: { talk: { triggers: { manual: { returns: ["total"] } }, instructions: "Add up." } } };
  const model = scripted({
    talk: [{ say: "Done." }, calling("archmax_set_variables", { variables: { total: 3 } }), { say: "Now." }],
  });
  const { workflow } = await rig({ main }).open({ model });
  expect((await workflow.send("s", { message: "Go." })).kind).toBe("rejected");
  expect((await workflow.retry("s")).returns).toEqual({ total: 3 });
  expect(model.requests[1].messages.at(-1).text).toContain("'total' is missing");
});

test("a session that was cancelled at its decision is not retried", async () => {
  const { workflow } = await rig(payout("")).open({ tools: { pay: recording() }, model: answering(() => "Soon.") });
  await workflow.send("s", { message: "Refund." });
  await workflow.cancel("s");
  await expect(workflow.retry("s")).rejects.toThrow("starts at the entry");
});

test("in bulk it takes the recent faults, and leaves what somebody meant", async () => {
  let [now, isDown] = [Date.now(), true];
  const model = answering(({ messages }) => {
    if (messages.at(-1).text === "raise")
      return { calls: [{ name: "archmax_raise", args: { code: "no", reason: "No." } }] };
    return isDown ? refused() : "Hello.";
  });
  const { runtime, workflow } = await rig({ main: chat() }).open({ model, clock: () => now });
  await failureOf(workflow.send("old", { message: "Hi." }));
  now += 3 * 3_600_000;
  await failureOf(workflow.send("recent", { message: "Hi." }));
  await workflow.send("raised", { message: "raise" });
  isDown = false;
  await expect(runtime.retryFailed({ since: "lately" })).rejects.toThrow("like 30m");
  expect(await runtime.retryFailed({ workflow: "other" })).toEqual([]);
  expect(await runtime.retryFailed({ since: "2h" })).toMatchObject([{ sessionId: "recent", kind: "completed" }]);
  expect(await runtime.retryFailed()).toMatchObject([{ sessionId: "old" }]);
});

test("the same call with the same answer, five times running, fails the state", async () => {
  const mail = recording();
  const model = answering(() => ({ calls: [{ name: "mail", args: { to: "a@example.com" } }] }));
  const { workflow } = await rig({ main: chat(["mail"]) }).open({ tools: { mail }, model });
  expect((await workflow.send("s", { message: "Go." })).rejected).toContain("same call of mail 5 times");
  expect(mail.calls).toHaveLength(limits.repeatedCalls);
});

test("one message cannot make the same call 200 times either", async () => {
  const mail = recording();
  const model = scripted({ talk: [{ call: Array(200).fill({ tool: "mail", input: {} }) }] });
  const { workflow } = await rig({ main: chat(["mail"]) }).open({ tools: { mail }, model });
  expect([(await workflow.send("s", { message: "Go." })).kind, mail.calls.length]).toEqual(["rejected", 5]);
});

test("a call whose answer changes may go on, and a new turn starts the count again", async () => {
  let polls = 0;
  const tools = { poll: recording(() => ++polls), look: recording() };
  const looks = [...Array(4).fill(calling("look")), { say: "Seen." }];
  const model = scripted({ talk: [...Array(8).fill(calling("poll")), ...looks, ...looks] });
  const { workflow } = await rig({ main: chat(["poll", "look"]) }).open({ tools, model });
  for (const message of ["One.", "Two."]) expect((await workflow.send("s", { message })).kind).toBe("completed");
});

test.each([
  ["an Error with no message", () => Object.assign(new Error(), { message: undefined })],
  ["an object with no prototype", () => Object.create(null)],
  ["nothing", () => undefined],
  [
    "a revoked proxy",
    () => {
      const { proxy, revoke } = Proxy.revocable({}, {});
      revoke();
      return proxy;
    },
  ],
])("a script's tool that throws %s gives an error answer", async (_, thrown) => {
  const pay = recording(() => {
    throw thrown();
  }, true);
  const { workflow } = await rig(payout("")).open({ tools: { pay }, model: answering(() => "Soon.") });
  await workflow.send("s", { message: "Refund." });
  expect(await workflow.decide("s", { to: "pay" })).toMatchObject({ kind: "rejected", state: "pay" });
});
