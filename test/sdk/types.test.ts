import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { jsonSchema, tool } from "ai";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { validateWorkflow } from "../../src/spec/index.js";
import { answering, calling, chat, rig, scripted, textsOf } from "../support/rig.js";
import { archmax, workspace } from "../support/workspace.js";

const LINES = {
  name: "lines",
  type: "array",
  schema: {
    items: { $ref: "#/$defs/line" },
    $defs: {
      line: {
        type: "object",
        properties: { sku: { type: "string" }, count: { type: "integer", minimum: 1 } },
        required: ["sku"],
      },
    },
  },
};
const manual = {
  requires: [{ name: "order_id", type: "string", description: "Ends a comment: */" }],
  accepts: [{ name: "tier", type: "string", enum: ["gold", "basic"] }],
  returns: [LINES],
};
const main = {
  states: {
    talk: { instructions: "Talk.", triggers: { manual, scan: { requires: [{ name: "page", type: "file" }] } } },
  },
};
const setting = (variables: object) => calling("archmax_set_variables", { variables });

test("only an input sets what a trigger accepts, and an array is held to its schema", async () => {
  const talk = [
    setting({ tier: "gold" }),
    setting({ lines: [{ sku: "a", count: 0 }] }),
    setting({ lines: [{ sku: "a" }] }),
    { say: "Done." },
  ];
  const { workflow, sessions } = await rig({ main }).open({ model: scripted({ talk }), trigger: "manual" });
  expect((await workflow.send("t", { variables: { order_id: "A", tier: "tin" } })).issues).toMatchObject([
    { name: "tier" },
  ]);
  expect((await workflow.send("t", { variables: { order_id: "A", lines: [{}] } })).rejected).toContain("sku");
  const { returns, variables } = await workflow.send("s", { variables: { order_id: "A" } });
  expect([returns, variables.tier]).toEqual([{ lines: [{ sku: "a" }] }, undefined]);
  expect(textsOf(await sessions.get("s"), "tool").slice(0, 2)).toEqual([
    expect.stringContaining("only the host"),
    expect.stringContaining("'0.count'"),
  ]);
});

test.each([
  [{ accepts: ["total"], returns: ["total"] }, "returns it"],
  [{ accepts: ["title"] }, "the runtime's own"],
  [{ returns: [{ name: "a", type: "string", schema: {} }] }, "needs the type object or array"],
  [{ returns: [{ name: "a", type: "object", schema: { requird: ["b"] } }] }, "Did you mean 'required'?"],
  [{ returns: [{ name: "a", type: "object", schema: { properties: { b: { type: "text" } } } }] }, "must be one of"],
  [
    { returns: [{ name: "a", type: "array", schema: { items: { $ref: "https://example.com/a" } } }] },
    "the same schema",
  ],
  [{ returns: [{ name: "a", type: "array", schema: { items: { pattern: "(" } } }] }, "regular expression"],
])("the trigger %j is refused", (declaration, cause) => {
  const { diagnostics } = validateWorkflow(
    JSON.stringify({ instructions: "Go.", states: { a: { triggers: { manual: declaration } } } }),
  );
  expect(diagnostics).toMatchObject([{ severity: "error", message: expect.stringContaining(cause) }]);
});

test("code compiles against 'archmax types', and a wrong variable does not", async () => {
  const wrong = [
    'workflow.send("s", { variables: { order_id: 7 } });',
    'workflow.send("s", { variables: { order_id: "A", teir: "gold" } });',
    'workflow.send("s", { variables: { order_id: "A", tier: "tin" } });',
    'workflow.send("s", { variables: { tier: "gold" } });',
    'workflow.send("s", { trigger: "scam" });',
    'workflow.send("s", { trigger: "scan", files: { leaf: { name: "a", content: "" } } });',
    '(await workflow.send("s", {})).returns?.lines[0]?.price;',
    "defineCodeState(({ variables }) => variables.order);",
    "defineCodeState(({ tools }) => tools.get_order({ id: 7 }));",
    "defineCodeState(({ tools }) => tools.get_orders({}));",
  ];
  const head = `import { createAgent, createRuntime } from "archmax-runtime"; import { defineCodeState } from "archmax-runtime/sandbox"; const { workflow } = await createAgent({ workflow: "main" });`;
  const root = workspace({
    "app/workflows/main/workflow.yaml": { instructions: "Go.", ...main },
    "app/archmax.config.mjs": `export default { tools: { get_order: { description: "Gets one.", handler: () => "",
      inputSchema: { type: "object", properties: { id: { type: "string" } }, required: ["id"] } } } };`,
    "app/package.json": { type: "module" },
    "app/tsconfig.json": {
      compilerOptions: {
        strict: true,
        noEmit: true,
        skipLibCheck: true,
        module: "nodenext",
        target: "es2023",
        types: ["node"],
      },
    },
    "app/wrong.ts": [head, ...wrong].join("\n"),
    "app/right.ts": `${head}
      import { tool } from "ai";
      import { z } from "zod";
      const { returns, variables } = await workflow.send("s", { message: "Hi.", variables: { order_id: "A", tier: "gold" }, context: {} });
      const [sku, id]: (string | undefined)[] = [returns?.lines[0]?.sku, variables.order_id?.value];
      await workflow.send("s", { trigger: "scan", files: { page: { name: "a.txt", content: "" } } });
      await workflow.send("s", { decision: { to: "pay" } });
      (await (await (await createRuntime()).workflow("main")).decide("s", { to: "pay" })).kind;
      defineCodeState(({ variables, tools }) => tools.getOrder({ id: variables.order_id ?? "" }).then(() => tools.archmax_get_history()));
      createAgent({ tools: {
        a: tool({ inputSchema: z.object({ n: z.number() }), execute: ({ n }) => n + 1 }),
        b: { description: "", inputSchema: z.object({ n: z.number() }), handler: ({ n }) => n.toFixed() },
      } });`,
  });
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  mkdirSync(join(root, "app/node_modules"));
  symlinkSync(resolve("."), join(root, "app/node_modules/archmax-runtime"));
  expect((await archmax(join(root, "app"), ["types"])).stdout).toContain("archmax-types.d.ts");

  const { stdout } = spawnSync(resolve("node_modules/.bin/tsc"), ["-p", "."], {
    cwd: join(root, "app"),
    encoding: "utf8",
  });
  const places = new Set(stdout.match(/^\S+\(\d+/gm));
  expect([...places], stdout).toEqual(wrong.map((_, index) => `wrong.ts(${index + 2}`));
});

test("an AI SDK tool is a host tool", async () => {
  const tools = {
    add: tool({
      description: "Adds.",
      inputSchema: z.object({ n: z.number() }),
      execute: ({ n }, { experimental_context }) => n + experimental_context.step,
    }),
    count: tool({
      inputSchema: jsonSchema({ type: "object", properties: { to: { type: "integer" } }, required: ["to"] }),
      async *execute({ to }) {
        for (let at = 1; at <= to; at++) yield { at, secret: "hidden" };
      },
      toModelOutput: ({ output }) => ({ type: "text", value: `reached ${output.at}` }),
    }),
  };
  const site = rig({ main: chat(["add", "count"]) });
  const model = scripted({
    talk: [calling("add", { n: 1 }), calling("count", { to: 3 }), calling("count"), { say: "Done." }],
  });
  const { workflow, sessions } = await site.open({ tools, model });
  await workflow.send("s", { message: "Go.", context: { step: 2 } });
  expect(textsOf(await sessions.get("s"), "tool")).toEqual(["3", "reached 3", expect.stringContaining('"to"')]);
  await expect(site.open({ tools: { add: { ...tools.add, needsApproval: true } } })).rejects.toThrow("'confirm'");
});

test("a listener that throws is reported once, and disturbs nothing", async () => {
  const warned = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const onEvent = () => Promise.reject(new Error("a slip"));
  const { workflow } = await rig({ main: chat() }).open({ model: answering(() => "Hello."), onEvent });
  expect((await workflow.send("s", { message: "Hi." })).reply).toBe("Hello.");
  expect(warned.mock.calls).toEqual([[expect.stringContaining("a slip")]]);
  warned.mockRestore();
});
