import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { archmax, CLI, workspace } from "../support/workspace.js";

const WORKFLOW = `instructions: Refund orders.
rules:
  - { tool: refund, check: checks/refund.js, limit: { calls: 1, per: [order] }, confirm: user }
  - { tool: refund, args: { amount: { minimum: 100 } }, confirm: { by: [ana, finance], approvals: 2 } }
states:
  help: { triggers: { manual: }, tools: { allow: [refund] } }
`;
// Its model refunds the amount that the person has named.
const CONFIG = `export default {
  tools: {
    refund: {
      description: "Refund.",
      inputSchema: { type: "object", properties: { order: { type: "string" }, amount: { type: "number" } } },
      handler: ({ amount }) => "paid " + amount,
    },
  },
  model: {
    id: "test",
    async answer({ messages, asker }) {
      const amount = Number(messages.at(-1).text);
      if (asker.purpose === "reply") return { text: "Finance has it.", calls: [] };
      if (amount) return { text: "", calls: [{ name: "refund", args: { order: "A", amount } }] };
      return { text: /paid \\d+|BLOCKED/.exec(JSON.stringify(messages))[0], calls: [] };
    },
  },
};`;
const desk = (files = {}) =>
  workspace({
    "workflows/w/workflow.yaml": WORKFLOW,
    "workflows/w/checks/refund.js": "export default ({ input }) => ok(`Refund ${input.amount}.`);",
    "archmax.config.mjs": CONFIG,
    ...files,
  });

test("the commands take a call through the user and staff, and the session replays as a case", async () => {
  const root = desk();
  const asked = await archmax(root, ["run", "500", "--session", "s"]);
  expect(asked.stdout + asked.stderr).toMatch(
    /Refund 500\.\n\nReply "yes".*decide s --to approve --seq 1 --by '\$user'/s,
  );
  const staff = await archmax(root, ["reply", "s", "Yes."]);
  expect(staff.stdout + staff.stderr).toMatch(/call: refund \{"order":"A","amount":500\}.*0 of 2.*--seq 2 --by ana/s);
  const edit = ["--by", "ana", "--args", '{"order":"A","amount":150}'];
  await archmax(root, ["decide", "s", "--to", "approve", "--seq", "2", ...edit]);
  const half = await archmax(root, ["decide", "s", "--to", "approve", "--seq", "3"]);
  expect(half.stdout + half.stderr).toMatch(/1 of 2 \(ana\).*--seq 4 --by finance/s);
  const done = await archmax(root, [
    "decide",
    "s",
    "--to",
    "approve",
    "--seq",
    "4",
    "--by",
    "bo",
    "--group",
    "finance",
  ]);
  expect([done.stdout.trim(), done.stderr]).toEqual(["paid 150", expect.stringContaining("refund approved by bo")]);

  await archmax(root, ["case", "s"]);
  expect((await archmax(root, ["test"])).stdout).toContain("1 passed, 0 failed");
});

test("in a chat the user answers in words, and staff choose from a list", async () => {
  const chat = archmax(desk(), ["chat"]);
  chat.child.stdin.end(["500", "yes", "1", "ana", "", "approve", "finance", "", ""].join("\n"));
  const { stdout, stderr } = await chat;
  expect(stdout).toMatch(/Refund 500\..*Finance has it\..*paid 500/s);
  expect(stderr.match(/1\. approve/g)).toHaveLength(2);
});

test("an MCP client is shown the call, and can pass on the user's yes but not staff's", async () => {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp", "--root", desk()] }));
  onTestFinished(() => client.close());
  const send = async (name: string, message: string) =>
    (await client.callTool({ name, arguments: { sessionId: "s", message } })).structuredContent;
  const call = { tool: "refund", args: { order: "A", amount: 500 } };
  expect(await send("w__manual", "500")).toMatchObject({
    pending: { call, decider: "user" },
    next: expect.stringContaining("word for word"),
  });
  for (const _ of [1, 2])
    expect(await send("archmax_send_message", "yes")).toMatchObject({ pending: { decider: "staff" } });
});

test("a case decides with approve, as the user and then as each approver in turn", async () => {
  const steps = [
    { send: "Refund it." },
    { parked: "decision" },
    { decide: { to: "approve" } },
    { decide: { to: "approve" } },
    { notRanTool: { name: "refund" } },
    { decide: { to: "approve" } },
    { ranTool: { name: "refund", count: 1 } },
    { blockedTool: { name: "refund" } },
  ];
  const call = { call: [{ tool: "refund", input: { order: "A", amount: 500 } }] };
  const model = { help: [call, { say: "Finance has it." }, call, { say: "Done." }] };
  const root = desk({ "workflows/w/tests/a.test.yaml": { mocks: [{ tool: "refund", result: "ok" }], model, steps } });
  expect((await archmax(root, ["validate", "--json"])).json().diagnostics).toEqual([]);
  expect((await archmax(root, ["test"])).stdout).toContain("1 passed, 0 failed");
});

test("explain and graph show the rules", async () => {
  const root = desk();
  const sentence =
    "is checked by checks/refund.js; limited to 1 call for each order in a session; confirmed by the user";
  expect((await archmax(root, ["explain"])).stdout).toContain(`! refund ${sentence}  workflows/w/workflow.yaml:3`);
  const { rules, mermaid } = (await archmax(root, ["graph", "--json"])).json();
  expect([rules[0], mermaid]).toEqual([
    `'refund' ${sentence}`,
    expect.stringContaining("is approved by 2 people of ana"),
  ]);
  expect((await archmax(root, ["graph", "--format", "svg"])).stdout).toContain("with amount at least 100");
});

test("validate gives the file and line of a missing check, an unknown argument and a sum of text", async () => {
  const broken = WORKFLOW.replace("refund.js", "gone.js")
    .replace("{ amount:", "{ amont:")
    .replace("calls: 1", "sum: { order: 5 }");
  const { diagnostics } = (await archmax(desk({ "workflows/w/workflow.yaml": broken }), ["validate", "--json"])).json();
  expect(diagnostics.map(({ severity, file, line, field }) => `${severity} ${file}:${line} ${field}`).sort()).toEqual([
    "error workflows/w/workflow.yaml:3 rules.0.check",
    "error workflows/w/workflow.yaml:3 rules.0.limit.sum.order",
    "error workflows/w/workflow.yaml:4 rules.1.args.amont",
  ]);
});
