// llama-server compiles each tool's schema to a grammar. A value that it does not admit is one that no model can write.
import { afterAll, beforeAll, expect, test } from "vitest";
import * as z from "zod";
import { likelyCapabilities } from "../../src/model/capabilities.js";
import { requestBody } from "../../src/model/chat/request-body.js";
import type { ToolSpec } from "../../src/model/port.js";
import { builtInTools } from "../../src/tools/built-in.js";
import { prepareHostTools } from "../../src/tools/prepare-host-tool.js";
import { modelRequest } from "../support/model-request.js";
import { admits } from "./grammar.js";
import { type LlamaServer, startLlamaServer } from "./llama-server.js";

let llama: LlamaServer;
beforeAll(async () => {
  llama = await startLlamaServer("alternating");
});
afterAll(async () => {
  await llama?.close();
  expect(llama?.grammarErrors).toEqual([]);
});

/** Sends our own request for the tool, and gives a test of arguments against the grammar that the server made. */
async function grammarFor({ description, parameters }: ToolSpec) {
  const request = modelRequest({ tools: [{ name: "t", description, parameters }] });
  const body = requestBody("ok", request, { streaming: false }, likelyCapabilities("chat", "ok")).join("");
  const answer = await (await fetch(`${llama.baseUrl}/chat/completions`, { method: "POST", body })).json();
  expect(answer.error).toBeUndefined();
  const { grammar } = answer.__verbose.generation_settings;
  return (args: object) =>
    admits(grammar, "tool-call", `<tool_call>${JSON.stringify({ name: "t", arguments: args })}</tool_call>`);
}

const ANY = { order_id: "A-7", amount: 4.5, paid: false, note: null, items: [{ sku: "é" }, 2] };
const file_path = "scratchpad/a.md";
const BUILT_IN_CALLS = {
  ls: [{}, { path: "scratchpad" }],
  read_file: [{ file_path }, { file_path, offset: 0, limit: 20 }],
  write_file: [{ file_path, content: `"Quoted"\n${"long ".repeat(600)}` }],
  edit_file: [{ file_path, old_string: "a", new_string: "", replace_all: true }],
  glob: [{ pattern: "**/*.md" }],
  grep: [{ pattern: "a\\d+" }],
  copy_file: [{ source: file_path, destination: "scratchpad/b.md" }],
  move_file: [{ source: file_path, destination: "scratchpad/b.md" }],
  remove_file: [{ file_path }],
  write_todos: [{ todos: [{ content: "Look it up", status: "pending" }] }],
  archmax_eval: [{ code: "1 + 1" }],
  archmax_run: [{ file_path: "skills/a/run.js", args: ANY }],
  archmax_get_variables: [{}],
  archmax_set_variables: [{ variables: ANY, lock: true }],
  archmax_get_history: [{}],
  archmax_advance: [
    { to: "review", reason: "Done.", evidence: [file_path] },
    { to: "review", reason: "Done.", message: "One moment." },
  ],
  archmax_raise: [{ code: "not-found", reason: "There is no such order." }],
  archmax_reset: [{ reason: "Start again." }],
  archmax_wait: [{ reason: "The order's id" }],
};

test.each([...builtInTools.values()])("$name admits real arguments", async (tool) => {
  const admitted = await grammarFor(tool);
  expect(BUILT_IN_CALLS).toHaveProperty(tool.name);
  for (const args of BUILT_IN_CALLS[tool.name]) {
    expect(await tool.parse(args)).toHaveProperty("input");
    expect(admitted(args), JSON.stringify(args)).toBe(true);
  }
  expect(admitted({ invented: 1 })).toBe(false);
});

const Tree = z.object({
  name: z.string(),
  get children() {
    return z.array(Tree);
  },
});

test.each<[string, z.ZodType, ...unknown[]]>([
  ["email", z.email(), "ada.l+x@example.co.uk"],
  ["uuid", z.uuid(), "3f2504e0-4f89-41d3-9a0c-0305e82c3301"],
  ["url", z.url(), "https://example.com/a?b=1"],
  ["date", z.iso.date(), "2028-02-29"],
  ["datetime", z.iso.datetime({ offset: true }), "2027-01-04T15:00:00Z", "2027-01-04T15:00:00.500+01:00"],
  ["time", z.iso.time(), "09:30:00"],
  ["duration", z.iso.duration(), "P3D"],
  ["ipv4", z.ipv4(), "192.0.2.1"],
  ["base64", z.base64(), "AAEC"],
  ["a pattern with \\d", z.string().regex(/^ORD-\d{4}$/), "ORD-1001"],
  ["a plain pattern", z.string().regex(/^[A-Z]{3}-[0-9]+$/), "ORD-1001"],
  ["an unanchored pattern", z.string().regex(/[a-z]/), "1a"],
  ["a lookahead", z.string().regex(/^(?!x).+$/), "a b"],
  ["startsWith and endsWith", z.string().startsWith("#").endsWith("!"), "#W1!"],
  ["a long string", z.string().min(1).max(10_000), "x".repeat(3000)],
  ["a short string", z.string().max(256), "x".repeat(256)],
  ["a long list", z.array(z.string().max(200)).max(5000), Array(300).fill("a")],
  ["a short list", z.array(z.object({ id: z.string().max(256) })).max(256), [{ id: "a" }]],
  ["int", z.int(), 0, -12, 1_700_000_000_000],
  ["a positive int", z.int().positive().max(100), 1, 100],
  ["number", z.number().nonnegative(), 0, 48.5],
  ["enum and literal", z.union([z.enum(["a", "b"]), z.literal(3)]), "b", 3],
  ["nullable", z.string().nullable(), "a", null],
  ["default", z.boolean().default(false), true],
  ["any", z.any(), "a", 1, null, [1], ANY],
  ["a list of unknown", z.array(z.unknown()), ["a", 1, {}]],
  ["a record of unknown", z.record(z.string(), z.unknown()), ANY],
  ["a record of numbers", z.record(z.string(), z.number()), { a: 1 }],
  ["a loose object", z.looseObject({ id: z.string() }), { id: "a", more: 1 }],
  ["tuple", z.tuple([z.string(), z.number()]), ["a", 1]],
  ["intersection", z.object({ a: z.string() }).and(z.object({ b: z.int().optional() })), { a: "x" }, { a: "x", b: 1 }],
  [
    "discriminated union",
    z.discriminatedUnion("kind", [
      z.object({ kind: z.literal("card"), last4: z.string().length(4) }),
      z.object({ kind: z.literal("cash") }),
    ]),
    { kind: "card", last4: "4242" },
    { kind: "cash" },
  ],
  ["recursion", Tree, { name: "a", children: [{ name: "b", children: [] }] }],
  ["json", z.json(), ANY, "a"],
])("Zod: %s", async (_, schema, ...values) => {
  const tools = await prepareHostTools({
    t: { description: "A tool.", inputSchema: z.object({ value: schema }), handler() {} },
  });
  const tool = tools.get("t");
  const admitted = await grammarFor(tool);
  for (const value of values) {
    expect(await tool.parse({ value })).toHaveProperty("input");
    expect(admitted({ value }), JSON.stringify(value)).toBe(true);
  }
  expect(admitted({ invented: 1 })).toBe(false);
});
