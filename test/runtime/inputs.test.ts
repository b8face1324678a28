// An input is applied, kept where people see it, or refused.
import { expect, test } from "vitest";
import {
  answering,
  blocking,
  calling,
  edges,
  failureOf,
  human,
  rig,
  START,
  scripted,
  textsOf,
} from "../support/rig.js";

const AMOUNT = { name: "amount", type: "number", maximum: 100 };
const waiting = { ...calling("archmax_wait", { reason: "news" }), say: "Waiting." };

/** A gate that owns `checked`, a review, and an agent state after it. */
const desk = (review = {}) => ({
  main: {
    states: {
      gate: {
        type: "code",
        script: "scripts/gate.js",
        triggers: { manual: { requires: [AMOUNT] }, parcel: { requires: [{ name: "weight", type: "integer" }] } },
        locks: ["checked"],
        transitions: edges("review"),
      },
      review: { ...human("pay", "gate"), ...review },
      pay: { instructions: "Pay." },
    },
  },
  "main/scripts/gate.js": `export default async ({ tools, variables }) => {
    await tools.archmax_set_variables({ variables: { checked: variables.amount } });
    await tools.archmax_advance({ to: "review", reason: "checked" });
  };`,
});

/** Waits in `pay`, and otherwise says something. */
const patient = () =>
  answering(({ asker }) =>
    asker.purpose === "agent"
      ? { text: "Waiting.", calls: [{ name: "archmax_wait", args: { reason: "news" } }] }
      : "Soon.",
  );

async function atReview(review = {}, options = {}) {
  const site = rig(desk(review));
  const model = patient();
  const opened = await site.open({ model, ...options });
  const { pending } = await opened.workflow.send("s", { message: "Refund.", variables: { amount: 10 } });
  return { ...site, ...opened, model, pending };
}

test("no firing or delivery sets what a state locks, or passes a trigger's bounds", async () => {
  const { workflow, sessions } = await atReview();
  expect((await workflow.send("t", { variables: { amount: 1, checked: 1 } })).issues).toMatchObject([
    { name: "checked" },
  ]);
  await expect(workflow.send("s", { message: "Hi.", variables: { checked: 9999 } })).rejects.toThrow(
    "locked to the state 'gate'",
  );
  await workflow.decide("s", { to: "pay" });
  const before = await sessions.get("s");
  const refused = [
    [{ delivery: { trigger: "news", variables: { checked: 9999 } } }, "locked to the state 'gate'"],
    [{ message: "More.", variables: { checked: 9999 } }, "locked to the state 'gate'"],
    [{ delivery: { trigger: "news", variables: { amount: 9999 } } }, "100"],
    [{ delivery: { trigger: "parcel", variables: { weight: "heavy" } } }, "'weight'"],
  ];
  for (const [input, cause] of refused) await expect(workflow.send("s", input)).rejects.toThrow(cause);
  expect((await workflow.send("s", { message: "More.", variables: { amount: 9999 } })).kind).toBe("rejected");
  expect(await sessions.get("s")).toEqual(before);
});

test("after a decision, a firing at a wait that changes a required value walks the gates again", async () => {
  const { workflow } = await atReview();
  await workflow.decide("s", { to: "pay" });
  const outcome = await workflow.send("s", { message: "Make it 90.", variables: { amount: 90 } });
  expect(outcome).toMatchObject({ state: "review", parkedChannel: "decision", variables: { checked: { value: 90 } } });
});

test.each([10, 99])("after a cancel at the review, a firing with %i starts at the entry", async (amount) => {
  const { workflow } = await atReview();
  await workflow.cancel("s");
  const { trail, variables } = await workflow.send("s", { variables: { amount } });
  expect(trail.slice(-2).map(({ to }) => to)).toEqual(["gate", "review"]);
  expect(variables.checked.value).toBe(amount);
});

test("a cancel takes with it what was in line, and not what comes after", async () => {
  const hang = blocking();
  const { open } = rig({ main: { states: { talk: { ...START, instructions: "Talk.", tools: { allow: ["hang"] } } } } });
  const { workflow, sessions } = await open({
    tools: { hang },
    model: scripted({ talk: [calling("hang"), { say: "Hello." }] }),
  });
  const running = failureOf(workflow.send("s", { message: "One." }));
  await hang.started;
  await workflow.enqueue("s", { message: "Two." });
  const inLine = failureOf(workflow.send("s", { message: "Three." }));
  await new Promise((done) => setTimeout(done, 20));
  await workflow.cancel("s");
  expect((await running).name).toBe("TurnCancelledError");
  expect((await inLine).message).toContain("cancelled while this was in line");
  expect((await workflow.send("s", { message: "Four." })).reply).toBe("Hello.");
  expect(textsOf(await sessions.get("s"), "user")).toEqual(["One.", "Four."]);
  const events = (await sessions.timeline("s")).flatMap((step) => step.events);
  expect(events.filter(({ type }) => type === "firing-refused")).toHaveLength(1);
});

test("a decision without seq is taken only at the session's first decision", async () => {
  const { workflow } = await atReview();
  const { pending } = await workflow.decide("s", { to: "gate" });
  await expect(workflow.decide("s", { to: "gate" })).rejects.toThrow(`--seq ${pending.seq}`);
  await expect(workflow.enqueue("s", { decision: { to: "pay" } })).rejects.toThrow(`--seq ${pending.seq}`);
  expect((await workflow.decide("s", { to: "pay", seq: pending.seq })).state).toBe("pay");
});

test("a decision counts by when it was sent, whether or not anything has noticed the deadline", async () => {
  let now = Date.now();
  const { workflow } = await atReview({ timeout: { after: "1h", to: "gate" } }, { clock: () => now });
  await workflow.send("early", { variables: { amount: 10 } });
  await workflow.enqueue("early", { decision: { to: "pay" } });
  now += 3_600_000;
  await expect(workflow.decide("s", { to: "pay" })).rejects.toThrow("ran out");
  expect((await workflow.resume("early")).state).toBe("pay");
});

test("at a pending decision a firing's variables and files are kept for the decider, apart from the facts", async () => {
  const { workflow, sessions, model, pending } = await atReview();
  await expect(workflow.send("s", { message: "More.", variables: { amount: 20 } })).rejects.toThrow(
    "rests on 'amount'",
  );
  const files = { photo: { name: "dent.txt", content: "a dent" } };
  await workflow.send(
    "s",
    { message: "See.", variables: { amount: 10, remark: "urgent" }, files },
    { principal: "app" },
  );
  const calls = model.requests.length;
  const outcome = await workflow.send("s", { trigger: "charged_back", variables: { bank: "X" } });
  expect(model.requests).toHaveLength(calls);

  const path = "scratchpad/attachments/dent.txt";
  expect(outcome.pending).toMatchObject({
    seq: pending.seq,
    received: [
      { by: "app", message: "See.", variables: { remark: "urgent", photo: path }, files: [path] },
      { trigger: "charged_back", variables: { bank: "X" } },
    ],
  });
  expect(Object.keys(outcome.variables).sort()).toEqual(["amount", "checked", "trigger"]);
  expect(Buffer.from(await sessions.readFile("s", path)).toString()).toBe("a dent");
  expect((await workflow.decide("s", { to: "gate" })).pending.received).toBeUndefined();
});

test("a plain message to a waiting session does not repeat the last event", async () => {
  const { open } = rig({ main: { states: { talk: { ...START, instructions: "Talk." } } } });
  const { workflow, sessions } = await open({ model: scripted({ talk: Array(5).fill(waiting) }) });
  await workflow.send("s", { message: "Hello." });
  await workflow.deliver("s", { trigger: "payment_received" });
  await workflow.reply("s", "Any news?");
  await workflow.send("s", { message: "Well?" });
  const { variables } = await workflow.send("s", { message: "So?", followUp: true });
  expect(textsOf(await sessions.get("s"), "runtime").filter((text) => text.startsWith("[event]"))).toHaveLength(1);
  expect(variables.trigger.value).toBe("manual");
});

test("a plain message reaches the child that waits, as a message", async () => {
  const { open } = rig({
    main: { states: { talk: { ...START, instructions: "Talk.", tools: { allow: ["archmax_workflow_helper"] } } } },
    helper: { states: { help: { ...START, instructions: "Help." } } },
  });
  const model = scripted({
    talk: [{ ...calling("archmax_workflow_helper"), say: "One moment." }, { say: "Done." }],
    "helper/help": [waiting, { say: "Helped." }],
  });
  const { workflow, sessions } = await open({ model });
  await workflow.send("s", { message: "Help." });
  expect((await workflow.reply("s", "Here it is.")).reply).toBe("Done.");
  expect(textsOf(await sessions.get("s~1"), "user")).toEqual(["Here it is."]);
});

test("a decision that a worker's older workflow would refuse stays queued, and is never lost", async () => {
  let now = Date.now();
  const { workflow: older, sessions, edit, open } = await atReview({ approvers: ["alice"] }, { clock: () => now });
  await older.send("t", { variables: { amount: 10 } });
  edit(desk({ approvers: ["bob"] }));
  const { workflow: newer } = await open({ model: patient(), clock: () => now });
  for (const id of ["s", "t"]) await newer.enqueue(id, { decision: { to: "pay", by: "bob" } });

  await expect(older.resume("s")).rejects.toThrow("another version");
  expect(await sessions.queued("s")).toBeDefined();
  expect((await newer.resume("s")).state).toBe("pay");
  now += 300_000;
  expect((await older.resume("t")).state).toBe("pay");
});

test("an edit that drops the human state strands no decision that an earlier edit had moved", async () => {
  const { runtime, edit } = await atReview({ approvers: ["alice"] });
  edit(desk({ approvers: ["bob"] }));
  await runtime.reload();
  edit({ main: { states: { pay: { ...START, instructions: "Pay." } } } });
  await runtime.reload();
  expect((await runtime.sessions.list({ decidableBy: "bob" }))[0].pending.approvers).toEqual(["bob"]);
  expect((await runtime.decide("s", { to: "pay", by: "bob" })).state).toBe("pay");
});
