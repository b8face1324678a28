import { existsSync } from "node:fs";
import { join } from "node:path";
import { createRuntime, openSqliteStore } from "archmax-runtime";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { archmax, workspace, writeFiles } from "../support/workspace.js";

const CONFIG = `
import { appendFileSync } from "node:fs";
const inputSchema = { type: "object", properties: { order: { type: "string" }, amount: { type: "number" } } };
let refunded;
export default {
  tools: {
    refund: { description: "", inputSchema, handler: () => appendFileSync(new URL("effects", import.meta.url), "!") },
    is_refunded: { description: "", inputSchema, readOnly: true, handler: ({ order }) => refunded.has(order) },
  },
  workspace: { mounts: { "policy.txt": "policy.txt" } },
  audit({ record }) {
    refunded = new Set();
    return { ...record.setup, onWrite: ({ args }) => refunded.add(args.order) };
  },
};`;

const user = (content) => ({ role: "user", content });
const called = (id, args) => ({ id, type: "function", function: { name: "refund", arguments: args } });
const refund = (order, amount = 10) => [
  { role: "assistant", content: null, tool_calls: [called("1", JSON.stringify({ order, amount }))] },
  { role: "tool", tool_call_id: "1", content: `refunded ${order}` },
];
const once = { limit: { calls: 1, per: ["order"] } };
const twice = [user("Hello."), ...refund("A"), ...refund("A")];

function desk(rules, body = "return ok();") {
  return workspace({
    "archmax.config.mjs": CONFIG,
    "policy.txt": "No refunds.",
    "workflows/w/checks/c.js": `export default async ({ input, state, variables, messages, tools }) => { ${body} };`,
    "workflows/w/workflow.yaml": {
      rules: rules.map((rule) => ({ tool: "refund", ...rule })),
      states: { a: { triggers: { manual: null }, tools: { allow: ["refund"] } } },
    },
  });
}

/** Audits a file's content through the SDK. */
async function auditor(...definition) {
  const rootDir = desk(...definition);
  const sessionStore = openSqliteStore({ memory: true });
  const runtime = await createRuntime({ workspace: { rootDir, sessionStore } });
  onTestFinished(() => runtime.close().then(() => sessionStore.close()));
  return (content, options = {}) => {
    writeFiles(rootDir, { "log.json": content });
    return runtime.audit({ workflow: "w", file: join(rootDir, "log.json"), ...options });
  };
}
const places = ({ blocked }) => blocked.map(({ conversation, message, rule }) => [conversation, message, rule]);
const lines = (...values) => values.map((value) => JSON.stringify(value)).join("\n");

describe("archmax audit", () => {
  it("prints counts by rule and each refused call in its context, and leaves nothing behind", async () => {
    const root = desk([once, { args: { amount: { minimum: 5 } }, confirm: "user" }]);
    writeFiles(root, {
      "log.jsonl": lines([user("Hi."), ...refund("B", 1)], [user("Again\u001b[2J!"), ...twice.slice(1)]),
    });
    const { code, stdout } = await archmax(root, ["audit", "w", "log.jsonl"]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/^3 +1 +- +'refund' is limited.*\n2 +0 +1 +'refund' with amount at least 5 is confirmed/m);
    expect(stdout).toMatch(
      /Conversation 1, message 3 +log.jsonl:2\n +user +Again\\u001b.*\n +call +refund \{"order":"A"/,
    );
    expect(stdout).toContain("would have blocked 1 of 3 calls in 2 conversations");
    expect(["effects", "sessions"].filter((name) => existsSync(join(root, name)))).toEqual([]);
  });

  it("gives its report as JSON, and exits 0 only if nothing is refused", async () => {
    const root = desk([{ ...once, args: { order: ["${{watched}}"] } }]);
    writeFiles(root, { "log.json": [{ traj: twice }] });
    const run = (watched) =>
      archmax(root, ["audit", "w", "log.json", "--json", "--variables", JSON.stringify({ watched })]);
    const [blocked, clean] = await Promise.all([run("A"), run("B")]);
    const call = { conversation: 0, message: 3, tool: "refund", args: { order: "A", amount: 10 } };
    expect(blocked.json().blocked).toEqual([
      { ...call, rule: "rule.limit", reason: expect.stringContaining("1 call") },
    ]);
    expect([blocked.code, clean.code, clean.json()]).toEqual([1, 0, { conversations: 1, calls: 2, blocked: [] }]);
  });
});

describe("the rules in an audit", () => {
  it("show a check the conversation so far, and the data as the recorded writes left it", async () => {
    const audit = await auditor(
      [{ check: "checks/c.js" }],
      `const said = messages.map(({ role, tool }) => tool ?? role).join();
       return veto([said, await tools.is_refunded(input), typeof tools.refund, await tools.read_file({ file_path: "policy.txt" })].join(" "));`,
    );
    const { blocked } = await audit([twice, refund("A")]);
    expect(blocked.map(({ reason }) => reason)).toEqual([
      "user,assistant false undefined No refunds.",
      "user,assistant,refund,assistant true undefined No refunds.",
      "assistant false undefined No refunds.",
    ]);
  });

  it("count only calls that pass, in a conversation or across the file", async () => {
    const rules = [{ limit: { sum: { amount: 100 }, across: "sessions" } }, { ...once, check: "checks/c.js" }];
    const audit = await auditor(rules, `return input.amount === 90 ? veto("no") : ok();`);
    const report = await audit([
      [...refund("A", 90), ...refund("A", 60)],
      [...refund("A", 40), ...refund("B", 1)],
    ]);
    expect(places(report)).toEqual([
      [0, 0, "rule.check"],
      [1, 2, "rule.limit"],
    ]);
  });

  it("take each conversation's time, state and variables from the hook", async () => {
    const limit = { calls: 1, across: "sessions", within: "24h" };
    const body = "return input.order === 'B' ? veto([state, variables.who, new Date().getUTCDate()].join()) : ok();";
    const audit = await auditor([{ limit, check: "checks/c.js" }], body);
    const on = (day, order = "A") => ({
      setup: { time: `2030-01-${day}Z`, variables: { who: "x" } },
      messages: refund(order),
    });
    const { blocked } = await audit([on("01T10:00"), on("02T09:00"), on("02T11:00"), on("09T11:00", "B")]);
    expect(blocked).toMatchObject([
      { conversation: 1, rule: "rule.limit" },
      { conversation: 3, reason: "a,x,9" },
    ]);
    await expect(audit(lines(on("02T09:00"), on("01T10:00")))).rejects.toThrow(/log.json:2: .*sort the file/);
    await expect(audit([{ setup: { state: "b" }, messages: twice }])).rejects.toThrow(/conversation 0 .*no state 'b'/);
  });

  it("block a call that they cannot evaluate", async () => {
    const audit = await auditor([{ check: "checks/c.js" }], "if (input.order === 'A') throw new Error('boom');");
    const cutOff = { role: "assistant", tool_calls: [called("1", '{"order": "')] };
    const { blocked } = await audit([...refund("A"), ...refund("B"), ...refund("C", "much"), cutOff]);
    const reasons = ["boom", "no verdict", "amount", "not valid JSON"];
    expect(blocked).toMatchObject(
      reasons.map((text) => ({ rule: "rule.failed", reason: expect.stringContaining(text) })),
    );
  });

  it("must exist", async () => {
    await expect((await auditor([]))(twice)).rejects.toThrow("has no 'rules'");
  });
});

describe("a file of conversations", () => {
  it("is read alike in each of its forms", async () => {
    const audit = await auditor([once]);
    const pretty = JSON.stringify([{ messages: twice }], undefined, 2);
    const forms = [
      twice,
      [twice],
      { messages: twice },
      lines(twice),
      lines(...twice),
      `\uFEFF${pretty.replaceAll("\n", "\r\n")}\n\n`,
    ];
    for (const form of forms) expect(places(await audit(form))).toEqual([[0, 3, "rule.limit"]]);
    expect(places(await audit(lines([], { traj: [] }, twice, twice)))).toEqual([
      [2, 3, "rule.limit"],
      [3, 3, "rule.limit"],
    ]);
  });

  it("may hold Anthropic's messages, whose tool results are not the user's words, or Responses items", async () => {
    const audit = await auditor(
      [{ check: "checks/c.js" }],
      "return veto(messages.map((m) => [m.role, m.tool, m.text].join(':')).join(' '));",
    );
    const use = { role: "assistant", content: [{ type: "tool_use", id: "t", name: "refund", input: { order: "A" } }] };
    const anthropic = [
      use,
      user([{ type: "tool_result", tool_use_id: "t", content: [{ type: "text", text: "yes" }] }]),
      use,
    ];
    const item = { type: "function_call", call_id: "t", name: "refund", arguments: "{}" };
    const responses = [item, { type: "function_call_output", call_id: "t", output: "yes" }, item];
    for (const messages of [anthropic, responses]) {
      const { blocked } = await audit(messages);
      expect(blocked[1]).toMatchObject({ message: 2, reason: "assistant:: tool:refund:yes assistant::" });
    }
  });

  it("gives back any text, wherever the file is cut into chunks", async () => {
    const audit = await auditor([once]);
    const text = fc.string({ unit: fc.constantFrom(...'"\\{}[],\né😀') });
    const property = fc.asyncProperty(text, fc.integer({ min: 65_480, max: 65_536 }), async (said, padding) => {
      const prompts = [];
      const content = " ".repeat(padding) + lines([user(said), ...refund("A")]);
      await audit(content, { onCall: ({ prompt }) => prompts.push(prompt) });
      expect(prompts).toEqual([said]);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it("names the line of what cannot be read", async () => {
    const audit = await auditor([once]);
    const good = lines({ messages: twice });
    const faults = [
      [`${good}\n{"messages": [{"role": "us\n${good}`, /:2: A string has no closing quote/],
      [`${good}\n{"messages": [\n${good}`, /:2: .*never closed/],
      [`[${good},\n${good}\n`, /:1: .*never closed/],
      [`${good}\nnot json`, /:2: Expected .*"n"/],
      ['[{\n"messages": [\n{"role": user}]}]', /:3: This is not valid JSON/],
      ['{"messages": [\n{"role": "user"},\n{"role": "wizard"}]}', /:3: Message 1 .*'role'/],
      ['[[\n{"role": "assistant",\n"tool_calls": [{"id": "1"}]}]]', /:3: Message 0 .*needs 'function'/],
      [lines([{ role: "assistant", content: [{ type: "tool-call", toolName: "refund" }] }]), /:1: .*is not read/],
      [`${good}\n{"turns": []}`, /:2: This is neither/],
      ['{"id": 1,\n"messages": "none"}', /:2: 'messages' is not a list/],
      ["[".repeat(100_000), /:1: .*nested more than/],
      ["[]", /holds no messages/],
      [Buffer.from(good, "utf16le").fill(0xff, 0, 1), /not UTF-8/],
    ];
    for (const [content, message] of faults) await expect(audit(content)).rejects.toThrow(message);
    await expect(audit("", { file: "missing.json" })).rejects.toThrow(/^missing.json: It cannot be read/);
  });
});

it("warns when a check reads a required variable that the audit was not given", async () => {
  const root = desk([], "return variables.customer ? ok() : veto('A stranger.');");
  writeFiles(root, {
    "log.json": JSON.stringify(twice),
    "workflows/w/workflow.yaml": {
      rules: [{ tool: "refund", check: "checks/c.js" }],
      states: { a: { triggers: { manual: { requires: ["customer", "unread"] } }, tools: { allow: ["refund"] } } },
    },
  });
  const audit = (...flags) => archmax(root, ["audit", "w", join(root, "log.json"), ...flags]);
  expect((await audit()).stderr).toContain("always has 'customer', which a check reads");
  expect(await audit("--variables", '{"customer":"c"}')).toMatchObject({ code: 0, stderr: "" });
});
