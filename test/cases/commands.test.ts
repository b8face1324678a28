import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { sale, shop, shopWith } from "../support/cases.js";
import { startChatServer } from "../support/chat-server.js";
import { archmax, writeFiles } from "../support/workspace.js";

const read = (root: string, path: string) => readFileSync(join(root, path), "utf8");
const lastLine = (text: string) => text.trimEnd().split("\n").at(-1);
const toPrice = { calls: [{ name: "archmax_advance", args: { to: "price", reason: "known" } }] };

async function endpoint(...replies: Parameters<typeof startChatServer>) {
  const chat = await startChatServer(...replies);
  onTestFinished(chat.close);
  return chat;
}

const wrong = `title: "<Wrong> & \\e[2J"
mocks: [{ tool: get_order, result: { total: 20 } }]
model:
  intake: [{ call: [{ tool: archmax_advance, input: { to: price, reason: known } }] }]
  done: [{ say: Sold. }]
steps:
  - send: One pen.
  - parked: decision
  - reply: { includes: Sold }
`;

describe("archmax test", () => {
  it("shows a failure's place, what was expected and found, and the path, also as JUnit", async () => {
    const root = shopWith({ sale, wrong, later: { skip: "not yet" } });
    const { code, stdout } = await archmax(root, ["test", "shop", "--junit", "reports/junit.xml"]);
    expect(stdout.replace(/\d+ ms/g, "N ms")).toBe(`shop
  - later  skipped: not yet
  ✓ sale  N ms
  ✗ <Wrong> & \\u001b[2J  N ms
      workflows/shop/tests/wrong.test.yaml:8
        expected  parked: "decision"
        actual    completed in 'done'
      path: intake (trigger) → price (agent) → done (code)
      not executed: reply (line 9)

1 passed, 1 failed, 1 skipped
`);
    expect(code).toBe(1);
    const junit = read(root, "reports/junit.xml");
    expect(junit).toContain('<testsuite name="shop" tests="3" failures="1" errors="0" skipped="1"');
    expect(junit).toContain('<testcase name="&lt;Wrong&gt; &amp; \\u001b[2J"');
    expect(junit).toMatch(/<failure message="parked: &quot;decision&quot;">.*wrong.test.yaml:8/);
    expect(junit).toContain('<skipped message="not yet"/>');
  });

  it("takes a lone word that is no workflow for a filter, and prints one JSON document", async () => {
    const root = shopWith({ sale, wrong });
    const [found, nothing] = await Promise.all(
      ["sale", "zebra"].map((word) => archmax(root, ["test", word, "--json"])),
    );
    expect(found.json()).toMatchObject({ passed: 1, failed: 0, cases: [{ title: "sale" }] });
    expect([found.code, nothing.code]).toEqual([0, 1]);
    expect(nothing.json().error.message).toContain("has 'zebra'");
  });

  it("lists what no case reached, and fails below --min-coverage", async () => {
    const root = shopWith({ sale });
    const [enough, short, absurd] = await Promise.all(
      ["41.6", "42", "101"].map((percent) => archmax(root, ["test", "--min-coverage", percent])),
    );
    expect([enough.code, short.code, absurd.code]).toEqual([0, 1, 2]);
    expect(short.stdout).toContain("shop: 3/5 states, 2/6 edges\n    not reached: approval\n");
    expect(short.stdout).toContain("price → sorry (on_error)");
    expect(short.stderr).toContain("41.6%, below --min-coverage 42");
    expect(lastLine(short.stdout)).toBe("1 passed, 0 failed, 0 skipped");
  });

  it("records the endpoint's answers, after which the case needs none", async () => {
    const chat = await endpoint(toPrice, "Sold, live.", '{"score": 1}');
    const text = `# Why.\nmocks: [{ tool: get_order, result: { total: 20 } }] # Cheap.\nsteps:\n  - send: One pen.\n  - grade: { closedQA: Sold?, atLeast: 1 }\n`;
    const root = shopWith({ a: text });
    expect((await archmax(root, ["test", "--record"], chat.env)).stdout).toContain("a  recorded");
    const recorded = read(root, "workflows/shop/tests/a.test.yaml");
    expect(recorded.startsWith(text)).toBe(true);
    expect(parse(recorded).model.done).toEqual([{ say: "Sold, live." }]);
    expect(await archmax(root, ["test"])).toMatchObject({ code: 0 });
  });

  it("records nothing for a case that fails", async () => {
    const chat = await endpoint("No.");
    const root = shopWith({ wrong });
    expect((await archmax(root, ["test", "--record"], chat.env)).stdout).toContain("not recorded");
    expect(read(root, "workflows/shop/tests/wrong.test.yaml")).toBe(wrong);
  });

  it("ignores the answers with --live, and gives the pass rate with --repeat", async () => {
    const chat = await endpoint("Yes.", "No.", "Yes.", "Yes.");
    const root = shopWith({ a: { ...sale, steps: [{ send: "Well?" }, { reply: { includes: "Yes" } }] } });
    const { code, stdout } = await archmax(root, ["test", "--live", "--repeat", "4"], chat.env);
    expect(stdout).toContain("3/4 runs passed (75%)");
    expect([code, lastLine(stdout)]).toEqual([1, "0 passed, 1 failed, 0 skipped"]);
  });

  it.each(["SIGINT", "SIGTERM"] as const)("stops on %s", async (signal) => {
    const chat = await endpoint({ write: () => running.child.kill(signal) });
    const running = archmax(shopWith({ sale }), ["test", "--live"], chat.env);
    expect(await running).toMatchObject({ code: 1, stderr: expect.stringContaining("cancelled") });
  });

  it("runs nothing when a case is malformed, which validate reports too", async () => {
    const root = shopWith({ sale, typo: "steps:\n  - send: Hi.\n  - reachedstate: done\n" });
    const [test, validate] = await Promise.all([archmax(root, ["test"]), archmax(root, ["validate", "--json"])]);
    expect(test).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("typo.test.yaml:3:5") });
    expect(validate.code).toBe(1);
    expect(validate.json().diagnostics).toContainEqual(
      expect.objectContaining({ severity: "error", file: "workflows/shop/tests/typo.test.yaml", line: 3, column: 5 }),
    );
  });
});

it("ships a JSON Schema of a case for editors", () => {
  const { properties, additionalProperties } = JSON.parse(read(".", "dist/schemas/case.schema.json"));
  expect(additionalProperties).toBe(false);
  expect(properties.steps.items.properties.reachedState).toMatchObject({
    type: "string",
    description: expect.any(String),
  });
});

describe("archmax case", () => {
  const config = `import { appendFileSync } from "node:fs";
    const handler = () => (appendFileSync("calls.log", "call\\n"), { total: 80 });
    export default { tools: { get_order: { description: "An order.", inputSchema: { type: "object" }, readOnly: true, handler } } };`;

  it("writes a case that passes, and that fails once the workflow's check is changed", async () => {
    const chat = await endpoint(toPrice, "Sold.");
    const root = shopWith({}, { "archmax.config.mjs": config });
    await archmax(root, ["run", "shop", "One pen.", "--session", "incident"], chat.env);

    const file = "workflows/shop/tests/session-incident.test.yaml";
    expect(await archmax(root, ["case", "incident"])).toMatchObject({ code: 0, stdout: expect.stringContaining(file) });
    expect(lastLine((await archmax(root, ["test"])).stdout)).toBe("1 passed, 0 failed, 0 skipped");

    const script = "workflows/shop/scripts/price.js";
    writeFiles(root, { [script]: shop[script].replace("> 100", "> 50") });
    const { code, stdout } = await archmax(root, ["test"]);
    expect([code, lastLine(stdout)]).toEqual([1, "0 passed, 1 failed, 0 skipped"]);
    expect(stdout).toContain("price (agent) → approval (code)");
    expect(read(root, "calls.log")).toBe("call\n");

    const again = await archmax(root, ["case", "incident", "--name", "again", "--json"]);
    expect([again.code, again.json().result.status]).toEqual([1, "failed"]);
    expect(existsSync(join(root, again.json().file))).toBe(true);
  });
});
