import { expect, test } from "vitest";
import { z } from "zod";
import { asking, checkOf, child, delegating, desk, refund } from "../support/refund-desk.js";
import { edges, failureOf, recording, START } from "../support/rig.js";

const checked = { check: "checks/c.js" };

test("only ok() admits a call, and no other ending fails the state", async () => {
  const check = `
    if (input.order === "B") return veto("It was not delivered.");
    if (input.order === "C") throw new Error("boom");
    if (input.order === "D") return true;
    if (input.order === "E") return correct("again");
    if (input.order === "F") for (;;);
    return ok();`;
  const d = await desk([checked], { check, root: { settings: { timeoutMs: 500 } } });
  expect((await d.send(asking(...[..."ABCDEF"].map((order) => refund(order))))).kind).toBe("completed");
  expect(d.refunded()).toEqual(["A:10"]);
  expect(d.blocked()).toEqual(["rule.check", ...Array(4).fill("rule.failed")]);
  expect((await d.answers()).slice(1, 3)).toEqual([
    "[workflow] BLOCKED: (rule.check) It was not delivered.",
    expect.stringMatching(/checks\/c\.js failed: Error: boom \(checks\/c\.js:3/),
  ]);
  const called = d.events.filter((event) => event.type === "tool-called" || event.type === "tool-result");
  expect(called.map(({ type, callId }) => `${type} ${callId}`)).toEqual([
    "tool-called call00001",
    "tool-result call00001",
  ]);
});

test("a check is given the call, the session and the tools that only read", async () => {
  const source = "export default (all) => veto(JSON.stringify({ ...all, tools: Object.keys(all.tools).sort() }));";
  const d = await desk([checked], { files: { "main/checks/c.js": source } });
  await d.send({ ...asking(refund("${{id}}")), variables: { id: "A" } });
  expect(JSON.parse((await d.answers())[0].replace(/^[^{]*/, ""))).toEqual({
    tool: "refund",
    input: { order: "A", amount: 10 },
    state: "talk",
    variables: { id: "A", trigger: "manual" },
    messages: [expect.objectContaining({ role: "user" }), expect.objectContaining({ role: "assistant" })],
    tools: ["glob", "grep", "lookup", "ls", "readFile"],
  });
});

test("grants and the schema come before any check, and a rule grants nothing", async () => {
  const allow = [{ tool: "refund", args: { order: "A" } }];
  const d = await desk([{ ...checked, tool: ["refund", "lookup"] }], {
    check: "await tools.lookup(); return ok();",
    allow,
  });
  await d.send(asking(refund("B"), refund("A", "much"), { name: "lookup", args: {} }));
  expect([d.blocked(), d.lookup.calls, d.refunded()]).toEqual([["tool.arguments", "tool.not-granted"], [], []]);
  expect((await d.answers())[1]).toMatch(/^Error: .*amount/);
});

test("a check on a reading tool can call that tool", async () => {
  const check = 'return (await tools.lookup()) === "delivered" ? ok() : veto("No.");';
  const d = await desk([{ ...checked, tool: "lookup" }], { check, allow: ["lookup"] });
  await d.send(asking({ name: "lookup", args: {} }));
  expect([await d.answers(), d.lookup.calls.length]).toEqual([["delivered"], 2]);
});

test("each check of a message sees what the call before it has done", async () => {
  const check = 'return (await tools.lookup()) === "delivered" ? ok() : veto("Refunded already.");';
  const handler = () => new Promise((done) => setTimeout(done, 20)).then(() => (d.world.status = "refunded"));
  const d = await desk([checked], { check, handler });
  await d.send(asking(refund("A"), refund("A", 11)));
  expect([d.refunded(), d.blocked()]).toEqual([["A:10"], ["rule.check"]]);
});

test("a rule goes by what the schema makes of the arguments, and the tool gets just that", async () => {
  let made = 0;
  const inputSchema = z.object({ order: z.string().toUpperCase(), amount: z.number().transform((n) => n + made++) });
  const tool = Object.assign(recording(), { inputSchema });
  const rules = [{ args: { order: "VIP*" }, ...checked }];
  const d = await desk(rules, {
    check: 'return input.amount === 1 ? ok() : veto("No.");',
    options: { tools: { refund: tool } },
  });
  await d.send(asking(refund("vip-1", 1), refund("vip-2", 1)));
  expect([tool.calls.map(({ input }) => input), d.blocked()]).toEqual([
    [{ order: "VIP-1", amount: 1 }],
    ["rule.check"],
  ]);
});

test("a rule whose reference is unset blocks the call, and one on a path catches each spelling of it", async () => {
  const rules = [
    { args: { amount: { minimum: "${{cap}}" } }, ...checked },
    { tool: "write_file", args: { file_path: "scratchpad/final/**" }, ...checked },
  ];
  const d = await desk(rules, { check: 'return veto("No.");' });
  const write = (file_path: string) => ({ name: "write_file", args: { file_path, content: "x" } });
  const outcome = await d.send(asking(refund("A"), write("/scratchpad/a/../Final/x"), write("scratchpad/draft")));
  expect([outcome.kind, d.blocked()]).toEqual(["completed", ["rule.failed", "rule.check"]]);
  expect((await d.sessions.files("s")).map(({ path }) => path)).toEqual(["scratchpad/draft"]);
});

test("it binds the interpreter, hooks and code states", async () => {
  const attempt = 'await tools.refund({ order: "A", amount: 1 }).catch(() => {});';
  const states = {
    talk: { ...START, tools: { allow: ["refund"] }, transitions: edges("pay"), after: { script: "hooks/h.js" } },
    pay: { type: "code", script: "scripts/pay.js", tools: { allow: ["refund"] } },
  };
  const files = { "main/hooks/h.js": checkOf(`${attempt} return ok();`), "main/scripts/pay.js": attempt };
  const d = await desk([checked], { check: 'return veto("No.");', root: { states }, files });
  await d.send(
    asking(
      { name: "archmax_eval", args: { code: attempt } },
      { name: "archmax_advance", args: { to: "pay", reason: "r" } },
    ),
  );
  expect([d.refunded(), d.blocked()]).toEqual([[], Array(3).fill("rule.check")]);
});

test("it binds a child's call, and sees the variables of the session whose rule it is", async () => {
  const check = 'return input.order === variables.mine && state === "talk" ? ok() : veto("Not theirs.");';
  const d = await desk([checked], { check, allow: ["archmax_workflow_child"], files: { child: child() } });
  await d.send({ ...asking(delegating(refund("A"), refund("B"))), variables: { mine: "B" } });
  expect([d.refunded(), d.blocked()]).toEqual([["B:10"], ["rule.check"]]);

  await d.send(asking(refund("B")), "s~1").catch(() => {});
  expect(d.refunded()).toEqual(["B:10"]);
});

test("a stop during a check runs it afresh, and a cancel leaves no outcome in doubt", async () => {
  const stuck = { ...recording(() => new Promise(() => {}), true), readOnly: true };
  const check = 'return (await tools.lookup()) === "delivered" ? ok() : veto("No.");';
  const d = await desk([checked], { check, options: { tools: { lookup: stuck } } });
  const [stopped, cancelled] = [failureOf(d.send(asking(refund("A")))), failureOf(d.send(asking(refund("B")), "t"))];
  await expect.poll(() => d.events.filter((event) => event.type === "tool-called").length).toBe(2);
  await d.workflow.cancel("t");
  expect((await cancelled).name).toBe("TurnCancelledError");
  expect(await d.answers("t")).toEqual(["Error: the turn ended before this call ran."]);
  await d.stop();
  await stopped;

  const next = await d.open({ tools: { lookup: d.lookup } });
  expect([(await next.workflow.resume("s")).kind, d.refunded()]).toEqual(["completed", ["A:10"]]);
});

test("a check that calls a tool which is not readOnly is warned of, with the remedy", async () => {
  const d = await desk([checked], { check: "await tools.lookup(); await tools.refund({}); return ok();" });
  await d.send(asking(refund("A")));
  expect(d.events.flatMap((event) => (event.type === "warning" ? event.message : []))).toEqual([
    expect.stringMatching(/checks\/c\.js:1: .*calls 'refund', which a check does not have.*readOnly: true/),
  ]);
  expect([d.refunded(), await d.answers()]).toEqual([[], [expect.stringMatching(/rule\.failed.*mark it readOnly/)]]);
});
