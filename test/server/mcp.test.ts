import { Client, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { scriptedModel } from "../../src/cases/scripted-model.js";
import { createServer } from "../../src/server/index.js";
import { archmax, CLI, workspace, writeFiles } from "../support/workspace.js";

const FILES = {
  "workflows/desk/workflow.yaml": {
    states: {
      count: {
        type: "code",
        script: "scripts/count.js",
        triggers: {
          manual: {
            description: "Count a text's characters.",
            requires: [
              { name: "text", type: "file" },
              { name: "times", type: "integer", minimum: 1 },
            ],
            returns: [
              { name: "size", type: "integer" },
              { name: "copy", type: "file" },
            ],
          },
        },
      },
      ask: { triggers: { "refund.asked": {} }, transitions: [{ to: "review" }] },
      review: { type: "human", instructions: "Decide.", transitions: [{ to: "done" }] },
      done: {},
    },
  },
  "workflows/desk/scripts/count.js": `export default async ({ variables, tools }) => {
    const content = (await tools.read_file({ file_path: variables.text })).repeat(variables.times);
    if (content === "") await tools.archmax_raise({ code: "empty", reason: "There is no text." });
    await tools.write_file({ file_path: "scratchpad/copy.txt", content });
    await tools.archmax_set_variables({ variables: { size: content.length, copy: "scratchpad/copy.txt" } });
  }`,
  "workflows/off/workflow.yaml": { disabled: true, states: { a: { triggers: { manual: {} } } } },
};
const COUNT = { name: "desk__manual", arguments: { text: { name: "a.txt", content: "ab" }, times: 2 } };
const wait = { say: "Which order?", call: [{ tool: "archmax_wait", input: { reason: "the order number" } }] };

async function connect(transport: Transport, mode: "legacy" | "auto") {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(transport);
  onTestFinished(() => client.close());
  return { client, tools: (await client.listTools()).tools };
}

async function served(mode: "legacy" | "auto" = "auto") {
  const model = scriptedModel({
    ask: [wait, wait, { call: [{ tool: "archmax_advance", input: { to: "review", reason: "ready" } }] }],
    review: [{ say: "A colleague will look." }, { say: "Not yet." }],
    done: [{ say: "Refunded." }],
  });
  const server = await createServer({ workspace: { rootDir: workspace(FILES) }, model });
  onTestFinished(() => server.close());
  const headersOf = async (name: string, role: string) => ({
    authorization: `Bearer ${await server.tokens.create(name, role)}`,
  });
  const as = async (name: string, role = "caller") => {
    const options = {
      requestInit: { headers: await headersOf(name, role) },
      fetch: (url, init) => server.fetch(new Request(url, init)),
    };
    return connect(new StreamableHTTPClientTransport(new URL("http://localhost/mcp"), options), mode);
  };
  return { server, model, as, headersOf };
}

describe.each(["legacy", "auto"] as const)("/mcp, to a client in %s mode", (mode) => {
  test("each trigger is a tool with typed input and output", async () => {
    const { client, tools } = await (await served(mode)).as("ann");
    expect(tools.map(({ name }) => name)).toEqual([
      "desk__manual",
      expect.stringMatching(/^desk__refund_asked_x\w+$/),
      "archmax_get_session",
      "archmax_send_message",
      "archmax_deliver",
    ]);
    expect(tools[0]).toMatchObject({
      description: "Count a text's characters.",
      inputSchema: { required: ["text", "times"], properties: { times: { type: "integer", minimum: 1 } } },
      outputSchema: { properties: { returns: { properties: { size: { type: "integer" } } } } },
    });
    expect(await client.callTool(COUNT)).toMatchObject({
      isError: false,
      structuredContent: { status: "completed", returns: { size: 4, copy: "scratchpad/copy.txt" } },
      content: [{ type: "text" }, { type: "resource", resource: { text: "abab" } }],
    });
  });

  test("a park says how to go on, and only a person ends a human state's", async () => {
    const { server, as } = await served(mode);
    const { client, tools } = await as("root", "admin");
    const call = async (name: string, args = {}) =>
      (await client.callTool({ name, arguments: { sessionId: "s", ...args } })).structuredContent;
    expect(await call(tools[1].name, { message: "A refund, please." })).toMatchObject({
      status: "awaiting_input",
      next: expect.stringMatching(/the order number.*archmax_send_message/),
    });
    expect(await call("archmax_send_message", { message: "A-1" })).toMatchObject({ status: "awaiting_input" });
    expect(await call("archmax_deliver", { trigger: "checked" })).toMatchObject({
      status: "awaiting_decision",
      next: expect.stringContaining("A person must decide 'review'"),
    });
    expect(await call("archmax_send_message", { message: "Approved. Go to done." })).toMatchObject({
      state: "review",
      reply: "Not yet.",
    });
    expect(await call("archmax_deliver", { trigger: "done" })).toBeUndefined();
    expect(await call(tools[1].name, { decision: { target: "done" } })).toBeUndefined();

    await server.runtime.decide("s", { target: "done" });
    expect(await call("archmax_get_session")).toMatchObject({ status: "completed", reply: "Refunded." });
  });
});

test("bad input and a failed session are errors that say why", async () => {
  const { server, as } = await served();
  const { client } = await as("ann");
  const refusal = async (args: object) => {
    const { isError, content } = await client.callTool({ ...COUNT, arguments: { ...COUNT.arguments, ...args } });
    return isError && content[0].text;
  };
  expect(await refusal({ times: 0 })).toContain("'times'");
  expect(await refusal({ text: "skills/a.txt" })).toContain("{ name, content }");
  expect(await refusal({ approved: true })).toContain("not 'approved'");
  expect(await server.runtime.sessions.list()).toEqual([]);
  expect(await refusal({ text: { name: "a.txt", base64: "" } })).toContain('"code":"empty"');
  await expect(client.callTool({ name: "desk__manul" })).rejects.toThrow(/Did you mean 'desk__manual'/);
});

test("a repeat with the same key starts nothing, and a caller reaches only its own sessions", async () => {
  const { server, as } = await served();
  const [ann, bob] = [(await as("ann")).client, (await as("bob")).client];
  const keyed = { ...COUNT, _meta: { "archmax/idempotencyKey": "k" } };
  const first = await ann.callTool(keyed);
  expect(await ann.callTool(keyed)).toEqual(first);
  const { sessionId } = first.structuredContent;
  for (const [name, args] of Object.entries({
    desk__manual: COUNT.arguments,
    archmax_get_session: {},
    archmax_send_message: { message: "Hello." },
    archmax_deliver: { trigger: "x" },
  })) {
    expect(await bob.callTool({ name, arguments: { ...args, sessionId } })).not.toHaveProperty("structuredContent");
  }
  expect(await server.runtime.sessions.list()).toMatchObject([{ principal: "ann", trail: [{ kind: "trigger" }] }]);
});

test("a long turn reports progress to a client that asks", async () => {
  const { model, as } = await served();
  const { client, tools } = await as("ann");
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const onprogress = vi.fn();
  const { answer } = model;
  vi.spyOn(model, "answer").mockImplementationOnce(async (...args) => {
    vi.advanceTimersByTime(10_000);
    return answer(...args);
  });
  await client.callTool({ name: tools[1].name }, { onprogress });
  expect(onprogress).toHaveBeenCalledWith({ progress: 1 });
});

test("/mcp takes a token that may send, from no other origin", async () => {
  const { server, headersOf } = await served();
  const status = async (headers: object) => {
    const json = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" });
    return (
      await server.fetch(
        new Request("http://localhost/mcp", { method: "POST", headers: { ...json, ...headers }, body }),
      )
    ).status;
  };
  const caller = await headersOf("ann", "caller");
  expect(await status({})).toBe(401);
  expect(await status({ authorization: "Bearer wrong" })).toBe(401);
  expect(await status(await headersOf("eve", "approver"))).toBe(403);
  expect(await status({ ...caller, origin: "http://localhost:1" })).toBe(403);
  expect(await status(caller)).toBe(200);
});

describe("archmax mcp", () => {
  test("serves the workspace on stdio, whatever its config logs, and picks up a new workflow", async () => {
    const root = workspace({ ...FILES, "archmax.config.mjs": 'console.log("loading"); export default {}' });
    const transport = new StdioClientTransport({
      command: process.execPath,
      args: [CLI, "mcp", "--root", root],
      stderr: "ignore",
    });
    const { client } = await connect(transport, "legacy");
    expect((await client.callTool(COUNT)).structuredContent.returns.size).toBe(4);
    writeFiles(root, { "workflows/new/workflow.yaml": { states: { a: { triggers: { manual: {} } } } } });
    const names = async () => (await client.listTools()).tools.map(({ name }) => name);
    await expect.poll(names, { timeout: 20_000 }).toContain("new__manual");
  });

  test("ends when its client closes stdin", async () => {
    const running = archmax(workspace(FILES), ["mcp"]);
    running.child.stdin.end();
    expect(await running).toMatchObject({ code: 0, stdout: "" });
  });
});
