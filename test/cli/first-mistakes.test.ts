import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { archmax, workspace } from "../support/workspace.js";

const reading = {
  "workflows/read/workflow.yaml": {
    instructions: "Read a plan.",
    states: {
      read: {
        type: "code",
        script: "scripts/read.js",
        triggers: { manual: { requires: [{ name: "plan", type: "file" }] } },
      },
    },
  },
  "workflows/read/scripts/read.js": "await tools.read_file({ file_path: args.variables.plan });",
  "plan.md": "A shed.",
};

it("warns of entries that cannot do what was meant", async () => {
  const root = workspace({
    ...reading,
    "archmax.config.mjs": `export default { tools: { pay: {
      description: "Pays.", inputSchema: { type: "object", properties: { account: {} } }, handler() {} } } };`,
    "workflows/desk/workflow.yaml": {
      instructions: "Help.",
      tools: { forbid_always: [{ tool: "pay", args: { acount: ["x"] } }] },
      states: {
        help: {
          triggers: { manual: { cron: "0 9 * * *" } },
          tools: { allow: ["read", { tool: "pay", args: { account: ["{{account}}"] } }] },
          transitions: [{ to: "ask" }],
        },
        ask: { type: "human", instructions: "Pay ${{sum}}?", evidence: ["${{plan}}"], transitions: [{ to: "done" }] },
        done: {},
      },
    },
  });
  const { diagnostics } = JSON.parse((await archmax(root, ["validate", "--json"])).stdout);
  expect(Object.fromEntries(diagnostics.map(({ field, message }: Record<string, string>) => [field, message]))).toEqual(
    {
      "tools.forbid_always.0.args.acount": expect.stringMatching(/denies no call.*Did you mean 'account'/),
      "states.help.triggers.manual.cron": expect.stringContaining("'schedule'"),
      "states.help.tools.allow.0": expect.stringContaining("'archmax_workflow_read'"),
      "states.help.tools.allow.1": expect.stringContaining("reads no variable"),
      "states.ask.instructions": expect.stringContaining("not filled in"),
      "states.ask.evidence.0": expect.stringContaining("not filled in"),
    },
  );
});

it("says to quote a reference in a flow list", async () => {
  const root = workspace({ "workflows/a/workflow.yaml": "states: { a: { requires: [${{id}}] } }" });
  expect((await archmax(root, ["validate"])).stdout).toContain("put a reference in quotes");
});

it.each(["ts", "mjs"])("says to install a package that archmax.config.%s lacks", async (extension) => {
  const root = workspace({ ...reading, [`archmax.config.${extension}`]: 'import "not-installed"; export default {};' });
  expect((await archmax(root, ["validate"])).stderr).toMatch(/not-installed.*Install it/);
});

it("names the options that supply a trigger's inputs", async () => {
  expect((await archmax(workspace(reading), ["run"])).stderr).toMatch(/'plan' is missing.*--file name=path/s);
});

it("hands a chat's file in once", async () => {
  const root = workspace(reading);
  const chat = archmax(root, ["chat", "--json", "--file", `plan=${join(root, "plan.md")}`]);
  chat.child.stdin.end("One\nTwo\n");
  expect(JSON.parse((await chat).stdout)).toMatchObject({
    kind: "completed",
    variables: { plan: { value: "scratchpad/attachments/plan.md" } },
  });
});

it("writes no text under the name of a picture", async () => {
  const root = workspace(reading);
  expect((await archmax(root, ["graph", "-o", join(root, "graph.png")])).stderr).toContain(".svg");
  expect(existsSync(join(root, "graph.png"))).toBe(false);
});

it.each([
  ["ts", "const a: string[] = [];\n\nexport default a[0].name;"],
  ["mjs", "const a = [];\n\nexport default a[0].name;"],
  ["mjs", 'import "node:fs";\nexport default {\n  tools: {,\n};'],
])("gives the line of a fault in archmax.config.%s", async (extension, source) => {
  const root = workspace({ ...reading, [`archmax.config.${extension}`]: source });
  expect((await archmax(root, ["validate"])).stderr).toContain("Fix it at line 3.");
});

it.each([
  ["archmax.config.mts", "export default {};", "Name the config file archmax.config.ts"],
  ["agents.md", "Be kind.", "Rename it to AGENTS.md"],
  [".env", "ARCHMAX_DATABSE_URL=postgres://", "Write ARCHMAX_DATABASE_URL"],
  [".env", "archmax_context_key=secret", "Write ARCHMAX_CONTEXT_KEY"],
])("does not run as if a misnamed %s were not there", async (name, text, remedy) => {
  const { code, stderr } = await archmax(workspace({ ...reading, [name]: text }), ["validate"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining(remedy)]);
});

it.each(["validate", "test"])("%s warns of a case whose name keeps it from running", async (command) => {
  const root = workspace({
    ...reading,
    "workflows/read/tests/first.yaml": "steps:\n  - send: Hello.",
    "workflows/read/tests/fixture.yaml": "plan: { steps: 3 }",
  });
  const { stdout, stderr } = await archmax(root, [command]);
  expect((stdout + stderr).match(/End its name in \.test\.yaml\.\s+\S+/g)).toEqual([
    expect.stringContaining("first.yaml"),
  ]);
});

it("shows why a failed case's calls did not run, and warns of a check that never parses an answer", async () => {
  const root = workspace({
    "archmax.config.mjs": `const tool = { description: "", readOnly: true, handler: () => ({ owner: "ana" }),
      inputSchema: { type: "object", properties: { id: { type: "string" } } } };
      export default { tools: { look: tool, pay: tool } };`,
    "workflows/desk/workflow.yaml": {
      instructions: "Help.",
      rules: [{ tool: "pay", check: "checks/pay.js" }],
      states: { help: { triggers: { manual: null }, tools: { allow: ["pay"] } } },
    },
    "workflows/desk/checks/pay.js": `export default async ({ tools }) => {
      const order = await tools.look({});
      return order.owner === "ana" ? ok() : veto("It is not yours."); };`,
    "workflows/desk/tests/pay.test.yaml": {
      model: {
        help: [
          {
            call: [
              { tool: "pay", input: { id: 7 } },
              { tool: "pay", input: { id: "7" } },
            ],
          },
          { say: "No." },
        ],
      },
      steps: [{ send: "Pay." }, { ranTool: { name: "pay" } }],
    },
  });
  expect((await archmax(root, ["test"])).stdout).toMatch(
    /pay answered: .*id.*pay answered: .*\(rule.check\) It is not yours/s,
  );
  expect((await archmax(root, ["validate"])).stdout).toMatch(/reads 'owner' from the answer of 'look'.*pay\.js:3:20/s);
});
