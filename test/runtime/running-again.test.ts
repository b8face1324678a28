// A code state that runs again is the same attempt, and an operator settles the calls whose outcome nobody knows.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { NothingDoneError } from "../../src/index.js";
import { deskWorkflow, go, openDesk, PAYING, PAYS, pay, script, set } from "../support/approval-desk.js";
import { blocking, chat, edges, failureOf, recording, START } from "../support/rig.js";

const THEN_MAILS = "await tools.archmax_set_variables({ variables: { receipt } }); await tools.mail({});";
const TOOLS = { tools: { allow: ["pay", "mail", "archmax_workflow_child"] } };

/** A tool that throws each of `errors` in turn, and then answers. */
function failing(errors: Error[], idempotent = false) {
  return recording(() => {
    if (errors.length > 0) throw errors.shift();
    return "R-1";
  }, idempotent);
}

const down = (times = 1) => Array.from({ length: times }, () => new Error("The line is down."));

/** Runs `source` once in a code state behind no gate. `mail` fails the first time, unless it is given. */
async function ranOnce(source: string, tools: object, child = chat(["pay"]), ...calls) {
  const states = { work: { ...START, transitions: edges("pay") }, pay: script("pay", TOOLS) };
  const desk = await openDesk(
    { main: { states }, "main/scripts/pay.js": source, child },
    { tools: { mail: failing(down(), true), ...tools } },
  );
  return { ...desk, first: await desk.send([go("pay")], ...calls) };
}

const PAY_THEN_MAIL = `const receipt = await tools.pay({ amount: 10 }); ${THEN_MAILS}`;

describe("on the second run, a call with the same tool and arguments", () => {
  it("gives its stored result, however long", async () => {
    const result = "r".repeat(100_000);
    const desk = await ranOnce(PAY_THEN_MAIL, { pay: recording(() => result) });
    const second = await desk.send();
    expect([desk.first.kind, second.kind, desk.paid().length]).toEqual(["rejected", "completed", 1]);
    expect(second.variables.receipt.value).toBe(result);
  });

  it.each([
    ["only reads", () => Object.assign(failing([], true), { readOnly: true }), false],
    ["is idempotent", () => failing([], true), true],
    ["is idempotent and threw", () => failing(down(), true), true],
    ["threw NothingDoneError", () => failing([new NothingDoneError("Declined.")]), true],
  ])("is made again if it %s", async (_, makeTool, hasSameKey) => {
    const tool = makeTool();
    const desk = await ranOnce(PAY_THEN_MAIL, { pay: tool });
    await desk.send();
    const [first, second] = tool.calls.map(({ idempotencyKey }) => idempotencyKey);
    expect([tool.calls.length, first === second]).toEqual([2, hasSameKey]);
  });

  it("is not made again if it threw, even by a script that catches the rejection and tries again", async () => {
    const source =
      "await tools.pay({ amount: 10 }).catch((error) => { if (!/outcome unknown/.test(error)) throw error; return tools.pay({ amount: 10 }); });";
    const desk = await ranOnce(source, { pay: failing(down()) });
    expect((await desk.send()).rejected).toMatch(/outcome unknown.*The line is down.*archmax settle/);
    expect(desk.paid()).toHaveLength(1);
  });

  it("is matched one for one, whatever the order of its keys, and with the same random numbers", async () => {
    const source = `const id = Math.random(), again = args.variables.receipt;
      for (const _ of [1, 2]) await tools.pay(again ? { id, amount: 1 } : { amount: 1, id });
      if (again) await tools.pay({ id, amount: 1 });
      const receipt = "R"; ${THEN_MAILS}`;
    const desk = await ranOnce(source, {});
    expect([(await desk.send()).kind, desk.paid().length]).toEqual(["completed", 3]);
  });

  it("holds the same time, while the script sees the present after its last effect", async () => {
    const source = `const started = Date.now(); await tools.ls({});
      await tools.pay({ amount: 1, started, at: new Date().toISOString() });
      await tools.mail({ at: Date.now() });`;
    const mail = failing([new NothingDoneError("Busy."), new NothingDoneError("Busy.")]);
    const desk = await ranOnce(source, { mail });
    const kinds = [];
    for (const _ of [2, 3]) kinds.push((await sleep(5).then(() => desk.send())).kind);
    expect([kinds, desk.paid().length]).toEqual([["rejected", "completed"], 1]);
    expect(new Set(mail.calls.map(({ input }) => input.at)).size).toBe(3);
  });

  it("starts no second child if the first has acted, and does if it has not", async () => {
    const source = `const receipt = await tools.archmax_workflow_child({}); ${THEN_MAILS}`;
    const raise = { name: "archmax_raise", args: { code: "no", reason: "no" } };
    const childrenAfter = async (...calls) => {
      const desk = await ranOnce(source, {}, undefined, ...calls);
      const { rejected = "" } = await desk.send();
      return [(await desk.sessions.export("s")).children.length, /outcome unknown/.test(rejected)];
    };
    expect(await childrenAfter([pay()])).toEqual([1, false]);
    expect(await childrenAfter([pay()], [raise])).toEqual([1, true]);
    expect(await childrenAfter([raise])).toEqual([2, false]);
  });

  it("is a new call at the trigger's entry, where each firing is a new request", async () => {
    const main = { states: { pay: script("pay", { ...START, ...PAYS }) } };
    const desk = await openDesk({ main, "main/scripts/pay.js": `${PAYING} throw new Error("No.");` });
    await desk.send();
    await desk.send();
    expect(desk.paid()).toHaveLength(2);
  });
});

describe("after an approval, a message pays nothing more when the payment", () => {
  const filesOf = (source = PAYING) => ({ main: deskWorkflow({ pay: script("pay") }), "main/scripts/pay.js": source });

  it.each(["timed out", "was cancelled", "lost its process"])("%s", async (mishap) => {
    const tool = Object.assign(blocking(), mishap === "timed out" && { timeoutMs: 20 });
    const desk = await openDesk(filesOf(), { tools: { pay: tool } });
    await desk.park();
    const approving = failureOf(desk.approve());
    await tool.started;
    if (mishap === "was cancelled") await desk.workflow.cancel("s");
    if (mishap === "lost its process") await desk.stop();
    await approving;

    const { workflow } = await desk.open();
    const { rejected, unsettled } = await workflow.send("s", { message: "Any news?" });
    expect(rejected).toMatch(/outcome unknown/);
    expect(unsettled).toMatchObject([
      { tool: "pay", args: { amount: 10 }, state: "pay", idempotencyKey: tool.calls[0].idempotencyKey },
    ]);
    await workflow.settle("s", { call: unsettled[0].id, done: true });
    expect([(await workflow.send("s", { message: "And now?" })).kind, tool.calls.length]).toEqual(["completed", 1]);
  });

  it("would have other arguments the second time", async () => {
    const source = `await tools.pay({ amount: args.variables.tried ? 11 : 10 });
      await tools.archmax_set_variables({ variables: { tried: true } }); throw new Error("No.");`;
    const desk = await openDesk(filesOf(source));
    await desk.park();
    await desk.approve();
    expect([(await desk.send()).rejected, desk.paid().length]).toEqual([expect.stringMatching(/approval\.spent/), 1]);
  });
});

describe("settle", () => {
  it("as done gives the script that result, and records by whom", async () => {
    const desk = await ranOnce(PAY_THEN_MAIL, { pay: failing(down()), mail: recording() });
    const [{ id: call }] = desk.first.unsettled;
    const settled = await desk.workflow.settle("s", { call, done: true, result: { id: 7 }, by: "olga" });
    expect([settled.status, settled.unsettled]).toEqual(["rejected", undefined]);
    expect([(await desk.send()).variables.receipt.value, desk.paid().length]).toEqual(['{"id":7}', 1]);
    const events = (await desk.sessions.timeline("s")).flatMap((step) => step.events);
    expect(events.filter(({ type }) => type === "call-settled")).toMatchObject([
      { callId: call, tool: "pay", done: true, by: "olga" },
    ]);
  });

  it.each([
    ["a script", { main: deskWorkflow({ pay: script("pay") }), "main/scripts/pay.js": PAYING }, "s", []],
    ["a model", { main: deskWorkflow({ pay: PAYS }) }, "s", [[pay()]]],
    [
      "a child",
      { main: deskWorkflow({ pay: TOOLS }), child: chat(["pay"]) },
      "s~1",
      [[{ name: "archmax_workflow_child", args: {} }], [pay()]],
    ],
  ])("as not done gives back the approval that %s spent, once", async (_, files, sessionId, calls) => {
    const desk = await openDesk(files, { tools: { pay: failing(down()), mail: recording() } });
    await desk.park();
    await desk.approve(...calls);
    const [{ id: call }] = (await desk.sessions.get(sessionId)).unsettled;
    await desk.workflow.settle(sessionId, { call, done: false });
    await desk.send([pay()], [pay()]);
    expect(desk.paid()).toHaveLength(2);
    await expect(desk.workflow.settle(sessionId, { call, done: false })).rejects.toThrow(/no unsettled call/);
  });

  it("gives back nothing for facts that have changed since", async () => {
    const desk = await openDesk({ main: deskWorkflow({ pay: PAYS }) }, { tools: { pay: failing(down()) } });
    await desk.park();
    const { unsettled } = await desk.approve([pay()], [set({ amount: 9999 })]);
    await desk.workflow.settle("s", { call: unsettled[0].id, done: false });
    await desk.send([pay({ amount: "${{amount}}" })]);
    expect([desk.paid().length, desk.blocked]).toEqual([1, ["guarantee.broken"]]);
    expect(JSON.stringify(desk.model.requests.at(-1).messages)).toContain("it did not take effect");
  });

  it("is taken up by a turn that was interrupted in that call", async () => {
    const [hanging, paying] = [blocking(), recording()];
    const desk = await openDesk({ main: chat(["pay"]) }, { tools: { pay: hanging } });
    const sending = failureOf(desk.send([pay()]));
    await hanging.started;
    await desk.stop();
    await sending;

    const { workflow, sessions } = await desk.site.open({ model: desk.model, tools: { pay: paying } });
    await workflow.settle("s", { call: "call00001", done: true, result: "R-9" });
    await workflow.resume("s");
    expect([(await sessions.get("s")).messages.find(({ tool }) => tool === "pay").text, paying.calls]).toEqual([
      "R-9",
      [],
    ]);
  });

  it("is still needed when an idempotent call did nothing the second time", async () => {
    const desk = await ranOnce(PAY_THEN_MAIL, { pay: failing([...down(), new NothingDoneError("Declined.")], true) });
    expect((await desk.send()).unsettled).toHaveLength(1);
    expect((await desk.send()).unsettled).toMatchObject([{ tool: "mail" }]);
  });

  it.each([
    ["s", { call: "nope", done: true }, /no unsettled call 'nope'. Its unsettled calls are 's\d+\.1'/],
    ["s", { call: "x" }, /'done' must be true or false/],
    ["s", { call: "x", done: false, result: "R" }, /has no result/],
    ["s", undefined, /The call to settle must be a string/],
    ["other", { call: "x", done: true }, /no session 'other'/],
  ])("refuses %s %j", async (sessionId, settlement, message) => {
    const desk = await ranOnce(PAY_THEN_MAIL, { pay: failing(down()) });
    await expect(desk.workflow.settle(sessionId, settlement)).rejects.toThrow(message);
  });
});
