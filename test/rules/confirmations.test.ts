import { describe, expect, test } from "vitest";
import { asking, child, delegating, desk, refund, workflowWith } from "../support/refund-desk.js";
import { edges, failureOf, START } from "../support/rig.js";

const user = { confirm: "user" };
const finance = { confirm: { by: ["ana", "bo", "finance"] } };
const two = { confirm: { ...finance.confirm, approvals: 2 } };
const checked = { check: "checks/c.js" };
const SUMMARY =
  'const status = await tools.lookup(); return status === "lost" ? veto("Lost.") : ok(`Refund ${input.amount}, ${status}.`);';
const nameOf = async (promise) => (await failureOf(promise)).name;

describe("by the user", () => {
  test("the runtime asks, and the model reads only its call and the result", async () => {
    const d = await desk([{ ...user, ...checked }], { check: SUMMARY });
    const asked = await d.send(asking(refund("A")));
    expect(asked.reply).toBe('Refund 10, delivered.\n\nReply "yes" to confirm. Any other message withdraws this.');
    expect(asked.pending).toMatchObject({
      decider: "user",
      summary: "Refund 10, delivered.",
      call: { tool: "refund" },
    });
    expect(await d.send(" YES! ")).toMatchObject({ kind: "completed", disposition: "decide", reply: "Done." });
    expect([d.refunded(), d.model.requests.length]).toEqual([["A:10"], 2]);
    const [before, after] = d.model.requests;
    expect(before.system.state + before.system.stable).toMatch(/without asking first.*: refund/);
    expect(after.messages.slice(before.messages.length).map(({ role }) => role)).toEqual(["assistant", "tool"]);
    const said = (await d.sessions.get("s")).messages.map(({ role, text }) => `${role} ${text.slice(0, 7)}`);
    expect(said.slice(2)).toEqual(["tool RECEIPT", "assistant Refund ", "user  YES! ", "assistant Done."]);
  });

  test("without a summary the arguments are shown, in the workflow's own words", async () => {
    const d = await desk([user], { root: { settings: { confirm: { yes: ["Ja", "sí"], prompt: "Ja oder nein?" } } } });
    const asked = await d.send(asking(refund("A\n- amount: 1", 900)));
    expect(asked.reply).toBe('refund\n- order: "A\\n- amount: 1"\n- amount: 900\n\nJa oder nein?');
    await d.send("yes");
    await d.send(asking(refund("B")));
    await d.send("SI\u0301.");
    expect([d.refunded(), d.blocked()]).toEqual([["B:10"], ["confirm.withdrawn"]]);
  });

  test("another message withdraws every call that waits, and brings its variables and files", async () => {
    const d = await desk([user]);
    await d.send(asking(refund("A"), refund("B")));
    const files = { photo: { name: "box.txt", content: "dented" } };
    const outcome = await d.send({ message: "Yes, but only half.", variables: { channel: "mail" }, files });
    expect([outcome.kind, d.refunded(), d.blocked()]).toEqual(["completed", [], Array(2).fill("confirm.withdrawn")]);
    expect(outcome.variables).toMatchObject({ channel: { value: "mail" }, photo: {} });
    expect(d.model.requests.at(-1).messages.at(-1).text).toContain("only half");
  });

  test.each(["send", "enqueue"])("a yes that was sent before the question approves nothing (%s)", async (how) => {
    const d = await desk([user]);
    await Promise.all([d.send(asking(refund("A"))), how === "send" && d.send("yes")]);
    if (how === "enqueue") await d.send("No.");
    await d.send(asking(refund("B"), refund("C")));
    await Promise.all([d.workflow[how]("s", { message: "yes" }), d.workflow[how]("s", { message: "yes" })]);
    await d.workflow.resume("s");
    expect([d.refunded(), d.blocked()]).toEqual([["B:10"], Array(2).fill("confirm.withdrawn")]);
  });

  test("a repeated delivery of one yes approves one call", async () => {
    const d = await desk([user]);
    await d.send(asking(refund("A"), refund("B")));
    for (const _ of [1, 2]) await d.send({ message: "yes", idempotencyKey: "mail-2" });
    expect([d.refunded(), (await d.sessions.get("s")).pending.call.args.order]).toEqual([["A:10"], "B"]);
  });

  test("nobody but the sender can say it, or change the call", async () => {
    const d = await desk([user]);
    const asked = await d.send(asking(refund("A")), "s", { principal: "user:kim" });
    expect((await d.send("yes", "s", { principal: "ana" })).pending.seq).toBe(asked.pending.seq);
    for (const by of ["ana", undefined])
      expect(await nameOf(d.decide(asked, "approve", { by }))).toBe("UnauthorizedDeciderError");
    expect(await nameOf(d.decide(asked, "approve", { by: "user:kim", args: { amount: 99 } }))).toBe(
      "InvalidInputError",
    );
    expect(await nameOf(d.decide(asked, "talk", { by: "user:kim" }))).toBe("InvalidDecisionTargetError");
    expect(d.refunded()).toEqual([]);
    await d.send("yes", "s", { principal: "user:kim" });
    expect(d.refunded()).toEqual(["A:10"]);
  });

  test("calls are asked one by one with fresh summaries, others run at once, and a move is refused", async () => {
    const states = { talk: { ...START, tools: { allow: ["refund"] }, transitions: edges("end") }, end: {} };
    const handler = ({ order }) => (d.world.status = `after ${order}`);
    const d = await desk([{ args: { amount: { minimum: 5 } }, ...user, ...checked }], {
      check: SUMMARY,
      handler,
      root: { states },
    });
    const move = { name: "archmax_advance", args: { to: "end", reason: "r" } };
    await d.send(asking(refund("A", 1), refund("B"), move, refund("C")));
    expect(d.refunded()).toEqual(["A:1"]);
    expect((await d.send("yes")).pending.summary).toBe("Refund 10, after B.");
    expect([(await d.send("yes")).state, d.refunded()]).toEqual(["talk", ["A:1", "B:10", "C:10"]]);
    expect((await d.answers())[2]).toMatch(/^Error: Nothing moved/);
  });

  test.each([
    ["returned", "confirm.stale"],
    ["lost", "confirm.stale"],
  ])("data that has become '%s' meanwhile blocks the call", async (status, rule) => {
    const d = await desk([{ ...user, ...checked }], { check: SUMMARY });
    await d.send(asking(refund("A")));
    d.world.status = status;
    expect([(await d.send("yes")).kind, d.refunded(), d.blocked()]).toEqual(["completed", [], [rule]]);
  });

  test("a limit is looked at before the question and after the yes, and a waiting call holds none of it", async () => {
    const d = await desk([{ ...user, limit: { calls: 1, across: "sessions" } }]);
    for (const id of ["s", "t"]) await d.send(asking(refund(id)), id);
    for (const id of ["t", "s"]) await d.send("yes", id);
    expect((await d.send(asking(refund("u")), "u")).kind).toBe("completed");
    expect([d.refunded(), d.blocked()]).toEqual([["t:10"], ["rule.limit", "rule.limit"]]);
  });

  test("no fork inherits a yes, and a cancel ends the question", async () => {
    const d = await desk([user]);
    await d.send(asking(refund("A")));
    await d.send("yes");
    for (let at = 1; at <= (await d.sessions.get("s")).steps; at++) {
      await d.workflow.fork("s", { at, sessionId: `f${at}` });
      await d.workflow.resume(`f${at}`);
    }
    expect((await d.sessions.get("f5")).pending.call.args.order).toBe("A");
    await d.workflow.cancel("f5");
    await d.send("yes", "f5");
    expect(d.refunded()).toEqual(["A:10"]);
  });

  test("an approved write to a file runs, in another process", async () => {
    const d = await desk([{ tool: "write_file", ...user }]);
    await d.send(asking({ name: "write_file", args: { file_path: "scratchpad/a", content: "x" } }));
    await (await d.open()).workflow.send("s", { message: "yes" });
    expect((await d.sessions.files("s")).map(({ path }) => path)).toEqual(["scratchpad/a"]);
  });
});

describe("by staff", () => {
  test("two different people approve under one seq, by name or group, and never the sender", async () => {
    const d = await desk([two]);
    const asked = await d.send(asking(refund("A")), "s", { principal: "bo" });
    expect(asked).toMatchObject({
      reply: "A person has it.",
      pending: { decider: "staff", approvals: { needed: 2, by: [] } },
    });
    expect((await d.send("yes", "s", { principal: "bo" })).kind).toBe("parked");
    for (const who of [{ by: "bo" }, { by: "cy" }, { groups: ["finance"] }, { by: "$user", groups: ["finance"] }]) {
      expect(await nameOf(d.decide(asked, "approve", who))).toBe("UnauthorizedDeciderError");
    }
    const calls = d.model.requests.length;
    const half = await d.decide(asked, "approve", { by: "ana" });
    expect([half.pending, d.model.requests.length]).toEqual([
      { ...asked.pending, approvals: { needed: 2, by: ["ana"] } },
      calls,
    ]);
    expect(await nameOf(d.decide(asked, "approve", { by: "ana", groups: ["finance"] }))).toBe("SessionConflictError");
    expect(d.refunded()).toEqual([]);
    expect((await d.decide(asked, "approve", { by: "cy", groups: ["finance"] })).reply).toBe("Done.");
    expect(d.refunded()).toEqual(["A:10"]);
  });

  test("of racing approvals the call runs once", async () => {
    const d = await desk([finance]);
    const asked = await d.send(asking(refund("A")));
    const decided = await Promise.allSettled(["ana", "bo"].map((by) => d.decide(asked, "approve", { by })));
    expect([decided.map(({ status }) => status).sort(), d.refunded()]).toEqual([["fulfilled", "rejected"], ["A:10"]]);
  });

  test("a refusal and a timeout are blocked calls, and a late approval is refused", async () => {
    const d = await desk([{ confirm: { ...two.confirm, timeout: "1h" } }]);
    const first = await d.send(asking(refund("A"), refund("B")));
    const second = await d.decide(first, "reject", { by: "ana", comment: "Fraud." });
    d.world.now += 3_599_999;
    await d.decide(second, "approve", { by: "ana" });
    d.world.now += 1;
    expect(await nameOf(d.decide(second, "approve", { by: "bo" }))).toBe("StaleDecisionError");
    expect([(await d.workflow.wake("s")).reply, d.refunded()]).toEqual(["Done.", []]);
    expect(await d.answers()).toEqual([
      "[workflow] BLOCKED: (confirm.declined) ana declined the call: Fraud.",
      expect.stringContaining("(confirm.expired)"),
    ]);
  });

  test("other arguments go to the user again, and void the other approvals", async () => {
    const d = await desk([two, { ...user, ...checked }], { check: SUMMARY });
    expect((await d.send(asking(refund("A", 500)))).pending.decider).toBe("user");
    const staff = await d.send("yes");
    await d.decide(staff, "approve", { by: "ana" });
    const again = await d.decide(staff, "approve", { by: "bo", args: { order: "A", amount: 200 } });
    expect(again.pending).toMatchObject({ decider: "user", summary: "Refund 200, delivered." });
    const last = await d.send("yes");
    expect([last.pending.approvals.by, await nameOf(d.decide(staff, "approve", { by: "ana" }))]).toEqual([
      ["bo"],
      "StaleDecisionError",
    ]);
    await d.decide(last, "approve", { by: "ana" });
    expect(d.refunded()).toEqual(["A:200"]);
    expect(JSON.stringify(d.model.requests.at(-1).messages)).toMatch(
      /bo approved the call of refund, with other arguments/,
    );
  });

  test.each([
    [{ order: "A", amount: 20 }, /^RECEIPT/],
    [{ order: "B", amount: 20 }, /tool\.arguments/],
    [{ order: "A", amount: "much" }, /^Error: .*amount/],
    [{ order: "A", amount: 200 }, /rule\.limit/],
    [{ order: "A", amount: 13 }, /rule\.check/],
  ])("the other arguments %j pass every step", async (args, answer) => {
    const check = 'return input.amount === 13 ? veto("No.") : ok(String(input.amount));';
    const allow = [{ tool: "refund", args: { order: "A" } }];
    const d = await desk([{ ...finance, ...checked, limit: { sum: { amount: 100 } } }], { check, allow });
    await d.decide(await d.send(asking(refund("A"))), "approve", { by: "ana", args });
    expect(await d.answers()).toEqual([expect.stringMatching(answer)]);
    expect(d.refunded()).toEqual(answer.test("RECEIPT") ? ["A:20"] : []);
  });

  test("each list of approvers is asked in turn", async () => {
    const d = await desk([finance, { confirm: { by: ["legal"] } }, finance]);
    const second = await d.decide(await d.send(asking(refund("A"))), "approve", { by: "ana" });
    expect([second.pending.approvers, d.refunded()]).toEqual([["legal"], []]);
    await d.decide(second, "approve", { by: "legal" });
    expect(d.refunded()).toEqual(["A:10"]);
  });

  test("an edit that takes the grant away blocks a call that was waiting", async () => {
    const d = await desk([finance]);
    const asked = await d.send(asking(refund("A")));
    d.site.edit({ main: workflowWith([finance], { allow: [] }) });
    await (await d.open()).workflow.decide("s", { to: "approve", by: "ana", seq: asked.pending.seq });
    expect([d.refunded(), d.blocked()]).toEqual([[], ["tool.not-granted"]]);
  });

  test("an edit of the approvers takes effect on a call that is waiting", async () => {
    const d = await desk([two]);
    await d.decide(await d.send(asking(refund("A"))), "approve", { by: "ana" });
    d.site.edit({ main: workflowWith([{ confirm: { by: ["cy"] } }]) });
    const { workflow, sessions } = await d.open();
    expect((await sessions.get("s")).pending).toMatchObject({ approvers: ["cy"], approvals: { needed: 1, by: [] } });
    expect(await nameOf(workflow.decide("s", { to: "approve", by: "bo" }))).toBe("UnauthorizedDeciderError");
    await workflow.decide("s", { to: "approve", by: "cy" });
    expect(d.refunded()).toEqual(["A:10"]);
  });
});

describe("in a child", () => {
  const nested = (rules: object[], root = {}) =>
    desk(rules, { allow: ["archmax_workflow_child"], files: { child: child(root) } });

  test("the caller asks its user, for its own rule and the child's alike", async () => {
    const d = await nested([user], { rules: [{ tool: "refund", ...user }] });
    const asked = await d.send(asking(delegating(refund("A")), delegating(refund("B"))));
    expect(asked).toMatchObject({ reply: expect.stringContaining('"A"'), pending: { child: { sessionId: "s~1" } } });
    expect((await d.send("yes")).reply).toContain('"B"');
    expect([(await d.send("Leave it.")).kind, d.refunded(), d.blocked()]).toEqual([
      "completed",
      ["A:10"],
      ["confirm.withdrawn"],
    ]);
    for (const id of ["s", "s~2"]) expect(JSON.stringify((await d.sessions.get(id)).messages)).toContain("Leave it.");
  });

  test("staff approve on the caller or on the child, under one seq", async () => {
    const d = await nested([two]);
    const asked = await d.send(asking(delegating(refund("A"))));
    expect((await d.decide(asked, "approve", { by: "ana" })).pending).toMatchObject({
      seq: 1,
      approvals: { by: ["ana"] },
    });
    expect((await d.workflow.decide("s~1", { to: "approve", by: "bo", seq: 1 })).kind).toBe("completed");
    expect(d.refunded()).toEqual(["A:10"]);
  });

  test("a child that a script has called cannot wait", async () => {
    const d = await nested([user]);
    const code = `await tools.archmax_workflow_child(${JSON.stringify(delegating(refund("A")).args)})`;
    expect((await d.send(asking({ name: "archmax_eval", args: { code } }))).kind).toBe("completed");
    expect([d.refunded(), d.blocked()]).toEqual([[], ["confirm.unavailable"]]);
  });

  test("the call that starts a child can itself be confirmed", async () => {
    const d = await nested([{ tool: "archmax_workflow_child", ...user }]);
    await d.send(asking(delegating(refund("A"))));
    expect(await d.sessions.get("s~1")).toBeUndefined();
    expect([(await d.send("yes")).kind, d.refunded()]).toEqual(["completed", ["A:10"]]);
  });
});
