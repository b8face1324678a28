import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { NothingDoneError } from "../../src/index.js";
import { asking, child, delegating, desk, refund, workflowWith } from "../support/refund-desk.js";
import { blocking, edges, failureOf, recording, START } from "../support/rig.js";

const HOUR = 3_600_000;
const once = { limit: { calls: 1, per: ["order"], across: "sessions" } };

test("a sum is exact, goes in call order, and takes no negative or missing amount", async () => {
  const d = await desk([{ limit: { sum: { amount: 0.3 } } }]);
  await d.send(
    asking(refund("A", 0.1), refund("B", 0.25), refund("C", -1), { name: "refund", args: {} }, refund("E", 0.2)),
  );
  await d.send(asking(refund("F", 1e-15), refund("G", 0), refund("H", 1e300)));
  expect([d.refunded(), d.blocked()]).toEqual([["A:0.1", "E:0.2", "G:0"], Array(5).fill("rule.limit")]);
  await d.send(asking(refund("I", 0.3)), "another");
  expect(d.refunded().at(-1)).toBe("I:0.3");
});

test("another spelling of a value is the same count, and a call without the value is blocked", async () => {
  const d = await desk([once]);
  await d.send(
    asking(refund("W1"), refund(" w1 "), refund("Ｗ1"), { name: "refund", args: { amount: 1 } }, refund("W2")),
  );
  expect(d.refunded()).toEqual(["W1:10", "W2:10"]);
});

test("a call that one rule refuses counts under no other, and listed tools count together", async () => {
  const rules = [
    { tool: ["refund", "lookup"], limit: { calls: 2 } },
    { limit: { sum: { amount: 50 } } },
    { check: "checks/c.js" },
  ];
  const d = await desk(rules, {
    check: 'return input.order === "B" ? veto("No.") : ok();',
    allow: ["refund", "lookup"],
  });
  await d.send(asking(refund("A", 60), refund("B"), refund("C"), { name: "lookup", args: {} }, refund("E")));
  expect([d.refunded(), d.lookup.calls.length]).toEqual([["C:10"], 1]);
});

test("a window slides", async () => {
  const d = await desk([{ limit: { calls: 2, across: "sessions", within: "24h" } }]);
  const start = d.world.now;
  for (const hours of [0, 12, 23, 24, 35, 36]) {
    d.world.now = start + hours * HOUR;
    await d.send(asking(refund(`at${hours}`)), `s${hours}`);
  }
  expect(d.refunded()).toEqual(["at0:10", "at12:10", "at24:10", "at36:10"]);
});

test("sessions that race in two runtimes get one call between them", async () => {
  const d = await desk([once]);
  const other = await d.open();
  const outcomes = await Promise.all(
    Array.from({ length: 12 }, (_, n) => (n % 2 ? d : other).workflow.send(`s${n}`, asking(refund("A")))),
  );
  expect([d.refunded(), d.blocked()]).toEqual([["A:10"], Array(11).fill("rule.limit")]);
  expect(outcomes.filter(({ kind, unsettled }) => kind !== "completed" || unsettled)).toEqual([]);
});

test("a session shares its counts with its children and its forks", async () => {
  const allow = ["refund", "archmax_workflow_child"];
  const d = await desk([{ limit: { calls: 1 } }], { allow, files: { child: child() } });
  await d.send(asking(delegating(refund("A")), delegating(refund("A"))));
  await d.send(asking(refund("B")));
  await d.workflow.fork("s", { at: 1, sessionId: "f" });
  await d.workflow.resume("f");
  expect([d.refunded(), d.blocked().length]).toEqual([["A:10"], 4]);
});

test("a count outlives its session as a hash, and an edit of the rule", async () => {
  const d = await desk([once]);
  await d.send(asking(refund("ORDER-SECRET")));
  await d.sessions.delete("s");
  await d.runtime.close();
  const files = readdirSync(d.site.storeDirectory).filter((name) => name.startsWith("store.db"));
  const stored = files.map((name) => readFileSync(join(d.site.storeDirectory, name), "latin1")).join();
  expect(stored.toLowerCase()).not.toContain("order-secret");

  const edited = { limit: { ...once.limit, calls: 2, within: "7d" } };
  d.site.edit({ main: workflowWith([{ check: "checks/c.js" }, edited]) });
  await (await d.open()).workflow.send("s", asking(refund("ORDER-SECRET", 1), refund("ORDER-SECRET", 2)));
  expect(d.refunded()).toEqual(["ORDER-SECRET:10", "ORDER-SECRET:1"]);
});

/** Sends each list of refunds under its rules, from a process and a session of its own. Gives those that were paid. */
async function paidAcrossEdits(...versions: [rules: object[], amounts: number[]][]) {
  const d = await desk([once]);
  for (const [index, [rules, amounts]] of versions.entries()) {
    d.site.edit({ main: workflowWith(rules) });
    await (await d.open()).workflow.send(`s${index}`, asking(...amounts.map((amount) => refund("A", amount))));
  }
  return d.refunded().map((paid) => Number(paid.slice(2)));
}

const from = (minimum: number | undefined, calls: number) => ({
  ...(minimum && { args: { amount: { minimum } } }),
  limit: { ...once.limit, calls },
});

test("a count follows its rule through edits of args, and back", async () => {
  const paid = await paidAcrossEdits(
    [[from(undefined, 3)], [11]],
    [[from(5, 3)], [12]],
    [[from(undefined, 3)], [13, 14]],
    [[from(6, 3)], [15]],
  );
  expect(paid).toEqual([11, 12, 13]);
});

test("rules that are edited together keep their own counts, and one that is removed leaves none to another", async () => {
  const paid = await paidAcrossEdits(
    [
      [from(100, 2), from(1, 9)],
      [101, 11, 12],
    ],
    [[from(90, 2), from(2, 9)], [13]],
    [[from(90, 2)], [102, 103]],
  );
  expect(paid).toEqual([101, 11, 12, 13, 102]);
});

test.each([
  ["one of two rules with the same args is edited", [from(1, 9), from(1, 9)]],
  ["a rule is split in two", [from(3, 9)]],
])("a call counts once under each rule when %s", async (_, before) => {
  const paid = await paidAcrossEdits(
    [before, [11]],
    [
      [from(1, 9), from(2, 3)],
      [12, 13, 14],
    ],
  );
  expect(paid).toEqual([11, 12, 13]);
});

test("a count follows its rule through an edit of across, either way", async () => {
  const inSession = { limit: { ...once.limit, across: "session" } };
  expect(await paidAcrossEdits([[inSession], [11]], [[once], [12]])).toEqual([11]);

  const d = await desk([once]);
  await d.send(asking(refund("A")));
  d.site.edit({ main: workflowWith([inSession]) });
  const { workflow } = await d.open();
  await workflow.send("s", asking(refund("A", 1)));
  await workflow.send("other", asking(refund("A", 2)));
  expect(d.refunded()).toEqual(["A:10", "A:2"]);
});

test("an error stays counted, until the tool or an operator says that nothing was done", async () => {
  const handler = ({ amount }) => {
    if (amount < 3) throw amount === 1 ? new NothingDoneError("Declined.") : new Error("The line dropped.");
  };
  const d = await desk([once], { handler });
  for (const amount of [1, 2, 3]) await d.send(asking(refund("A", amount)));
  expect(d.refunded()).toEqual(["A:1", "A:2"]);
  await d.workflow.settle("s", { call: "call00002", done: false });
  await d.send(asking(refund("A", 4), refund("A", 5)));
  expect(d.refunded()).toEqual(["A:1", "A:2", "A:4"]);
});

test.each([false, true])("a call that a stop cut off is counted once (idempotent: %s)", async (idempotent) => {
  const stuck = blocking(idempotent);
  const rules = [{ limit: { calls: 2 }, check: "checks/c.js" }];
  const check =
    'return input.order !== "A" || (await tools.lookup()) === "delivered" ? ok() : veto("Refunded already.");';
  const d = await desk(rules, { check, options: { tools: { refund: stuck } } });
  const stopped = failureOf(d.send(asking(refund("A"))));
  await stuck.started;
  await d.stop();
  await stopped;
  d.world.status = "refunded";
  const tool = recording(undefined, idempotent);
  await (await d.open({ tools: { refund: tool } })).workflow.send("s", asking(refund("B"), refund("C")));
  expect(tool.calls.map(({ input }) => input.order)).toEqual(idempotent ? ["A", "B"] : ["B"]);
});

test.each([false, true])(
  "a code state that runs again is not stopped by its own count (idempotent: %s)",
  async (idempotent) => {
    const states = {
      talk: { ...START, transitions: edges("pay") },
      pay: { type: "code", script: "scripts/pay.js", tools: { allow: ["refund", "lookup"] } },
    };
    const script = 'await tools.refund({ order: "A" }); if ((await tools.lookup()) !== "up") throw new Error("down");';
    const tool = recording(undefined, idempotent);
    const d = await desk([once], {
      root: { states },
      files: { "main/scripts/pay.js": script },
      options: { tools: { refund: tool } },
    });
    expect((await d.send(asking({ name: "archmax_advance", args: { to: "pay", reason: "r" } }))).kind).toBe("rejected");
    d.world.status = "up";
    expect([(await d.send("Again.")).kind, d.blocked()]).toEqual(["completed", []]);
    expect(new Set(tool.calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
  },
);
