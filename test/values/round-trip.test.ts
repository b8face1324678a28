// A JSON value goes in by each interface, through a script, a host tool, an MCP tool, a child, a model and the store,
// and comes out by each interface as it went in. An integer past 2^53 keeps its digits, or is refused by its field.
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { largeNumberField, lostDigits } from "../../src/base/json.js";
import { runTests } from "../../src/cases/index.js";
import { startChatServer } from "../support/chat-server.js";
import { serveDesk } from "../support/served-desk.js";
import { archmax, workspace, writeFiles } from "../support/workspace.js";

const FILES = {
  "workflows/relay/workflow.yaml": `instructions: Pass it on.
states:
  script:
    type: code
    script: scripts/relay.js
    triggers:
      manual: { requires: [sent], returns: [relayed, repeated] }
      hook: { connection: hub, session: id, requires: [sent], returns: [relayed, repeated] }
    tools: { allow: [echo, far__echo, archmax_workflow_child] }
    transitions: [{ to: agent }]
  agent:
    instructions: Repeat it.
    tools: { allow: [echo] }
`,
  "workflows/relay/scripts/relay.js": `export default async ({ variables, tools }) => {
    const near = JSON.parse(await tools.echo({ value: variables.sent }));
    const far = JSON.parse(await tools.far__echo(near));
    await tools.write_file({ file_path: "scratchpad/value.json", content: JSON.stringify(far) });
    const { value } = JSON.parse(await tools.read_file({ file_path: "scratchpad/value.json" }));
    const { returns } = JSON.parse(await tools.archmax_workflow_child({ down: value }));
    await tools.archmax_set_variables({ variables: { relayed: returns.up } });
    await tools.archmax_advance({ to: "agent", reason: "relayed" });
  }`,
  "workflows/child/workflow.yaml": `instructions: Return it.
states:
  only: { type: code, script: scripts/up.js, triggers: { manual: { requires: [down], returns: [up] } } }
`,
  "workflows/child/scripts/up.js": "await tools.archmax_set_variables({ variables: { up: args.variables.down } });",
};

const AWKWARD = ["\0", "\ud83d", "😀", "\ufeff", "\u2028", "\r\n", "\\", '"', "+&=%", "1311768467463790321", "e\u0301"];
const text = fc.oneof(fc.string({ unit: "binary", maxLength: 5 }), fc.string({ unit: fc.constantFrom(...AWKWARD) }));
const number = fc.oneof(fc.maxSafeInteger(), fc.double({ noNaN: true, noDefaultInfinity: true }));
const key = fc.oneof(text, fc.constantFrom("__proto__", "constructor", "toJSON", "then", "", "007"));
const { anyValue } = fc.letrec((tie) => ({
  anyValue: fc.oneof(
    { maxDepth: 3 },
    text,
    number.filter((each) => !lostDigits(JSON.stringify(each))),
    fc.constantFrom(null, true, false),
    fc.array(tie("anyValue"), { maxLength: 3 }),
    fc.array(fc.tuple(key, tie("anyValue")), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));
/** Values are compared as JSON text, in which the order of keys counts too. */
const json = anyValue.map((value) => JSON.stringify(value));
const longInteger = fc.bigInt({ min: 2n ** 53n, max: 2n ** 80n }).chain((id) => fc.constantFrom(`${id}`, `-${id}`));

async function farServer() {
  const handler = createMcpHandler(() => {
    const server = new Server({ name: "far", version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", () => ({ tools: [{ name: "echo", inputSchema: { type: "object" } }] }));
    server.setRequestHandler("tools/call", ({ params }) => ({
      content: [{ type: "text", text: JSON.stringify(params.arguments) }],
      structuredContent: params.arguments,
    }));
    return server;
  });
  const http = serve({ fetch: handler.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(http, "listening");
  onTestFinished(() => void http.close().closeAllConnections());
  return `http://127.0.0.1:${http.address().port}/mcp`;
}

/** The model asks `echo` for the value by reference, and then writes what it was answered into its own arguments. */
async function relayingModel() {
  const chat = await startChatServer();
  onTestFinished(() => chat.close());
  chat.replyWith(({ messages }) => {
    const [echoed, set] = messages.filter(({ role }) => role === "tool").map(({ content }) => String(content));
    if (set !== undefined) return "Done.";
    if (echoed === undefined) return { calls: [{ name: "echo", args: { value: "${{relayed}}" } }] };
    return { calls: [{ name: "archmax_set_variables", args: `{"variables":${echoed.replace("value", "repeated")}}` }] };
  });
  return chat;
}

async function openRelay() {
  const [url, chat] = await Promise.all([farServer(), relayingModel()]);
  const rootDir = workspace({
    ...FILES,
    "archmax.config.mjs": `export default {
      tools: { echo: { description: "Echoes.", inputSchema: { type: "object" }, readOnly: true, handler: (input) => input } },
      mcpServers: { far: { url: "${url}", tools: { echo: { readOnly: true } } } },
      connections: { hub: { type: "github", secret: "hush" } },
    }`,
  });
  const desk = await serveDesk({ rootDir, env: chat.env, model: undefined });
  const { server, ask, reaches, tokens } = desk;
  const workflow = await server.runtime.workflow("relay");

  /** The client library would round what a test sends, so its request is edited on the way. */
  let rawValue = "";
  const client = new Client({ name: "test", version: "1" });
  const transport = new StreamableHTTPClientTransport(new URL("http://127.0.0.1/mcp"), {
    requestInit: { headers: { authorization: `Bearer ${tokens.get("root")}` } },
    fetch: (address, init) =>
      server.fetch(new Request(address, { ...init, body: init.body?.replace('"RAW"', () => rawValue) })),
  });
  await client.connect(transport);
  onTestFinished(() => client.close());

  const stored = async (id: string) => (await reaches(id, "completed")).returns;
  async function fire(id: string, sent: string, headers = {}) {
    const body = `{"sessionId":"${id}","variables":{"sent":${sent}}}`;
    const answer = await ask("root", "POST /v1/workflows/relay/triggers/manual", body, headers);
    return answer.body.error?.message ?? answer.body.returns ?? stored(id);
  }
  async function hook(id: string, body: string, type: string) {
    const signature = `sha256=${createHmac("sha256", "hush").update(body).digest("hex")}`;
    await ask(undefined, "POST /hooks/relay/hook", body, { "x-hub-signature-256": signature, "content-type": type });
    return stored(id);
  }
  const payload = (id: string, sent: string) => `{"id":"${id}","sent":${sent}}`;

  /** Each takes a session's id and JSON text, and gives the returns, or the words of a refusal. */
  const waysIn = {
    sdk: (id, sent) =>
      workflow.send(id, { variables: { sent: JSON.parse(sent) } }).then(
        ({ returns }) => returns,
        ({ message }) => message,
      ),
    http: fire,
    queue: (id, sent) => fire(id, sent, { prefer: "respond-async" }),
    async mcp(sessionId, sent) {
      rawValue = sent;
      const result = await client.callTool({ name: "relay__manual", arguments: { sessionId, sent: "RAW" } });
      return result.isError ? result.content[0].text : result.structuredContent.returns;
    },
    webhook: (id, sent) => hook(id, payload(id, sent), "application/json"),
    form: (id, sent) =>
      hook(id, `payload=${encodeURIComponent(payload(id, sent))}`, "application/x-www-form-urlencoded"),
  };
  return { ...desk, chat, waysIn };
}

/** An MCP call is parsed before we see it, so even a float past 2^53 is refused there. */
const canCarry = (way: string, value: unknown) => way !== "mcp" || largeNumberField(value) === undefined;
const returnsOf = (sent: string) => `{"relayed":${sent},"repeated":${sent}}`;

test("any JSON value comes out as it went in", { timeout: 120_000 }, async () => {
  const { waysIn, ask, server } = await openRelay();
  let sessions = 0;
  const property = fc.asyncProperty(json, fc.constantFrom(...Object.keys(waysIn)), async (sent, way) => {
    fc.pre(canCarry(way, JSON.parse(sent)));
    const id = `s${++sessions}`;
    const answered = await waysIn[way](id, sent);
    const shown = (await ask("root", `GET /v1/sessions/${id}`)).body.returns;
    const exported = (await server.runtime.sessions.export(id)).returns;
    expect([answered, shown, exported].map((returns) => JSON.stringify(returns))).toEqual(
      Array(3).fill(returnsOf(sent)),
    );
  });
  const everything = fc.sample(anyValue, { seed: 16, numRuns: 100 });
  const examples = Object.keys(waysIn).map((way) => [
    JSON.stringify(everything.filter((value) => canCarry(way, value))),
    way,
  ]);
  await fc.assert(property, { seed: 16, numRuns: 36, examples });
});

test("so it does through the command line, another process's store and a case file", { timeout: 60_000 }, async () => {
  const { rootDir, chat, server } = await openRelay();
  const sent = JSON.stringify(fc.sample(anyValue, { seed: 17, numRuns: 100 }));
  const words = ["run", "relay", "--session", "s", "--variables", `{"sent":${sent}}`, "--json"];
  expect(JSON.stringify((await archmax(rootDir, words, chat.env)).json().returns)).toBe(returnsOf(sent));
  expect(JSON.stringify((await server.runtime.sessions.get("s")).returns)).toBe(returnsOf(sent));

  writeFiles(rootDir, {
    "workflows/relay/tests/a.test.yaml": `{ variables: { sent: ${sent} }, steps: [send: "", succeeded: true] }`,
  });
  chat.requests.length = 0;
  expect(await runTests({ workflow: "relay", workspace: { rootDir }, env: chat.env })).toMatchObject({ passed: 1 });
  expect(chat.requests.at(-1).messages.find(({ role }) => role === "tool").content).toBe(`{"value":${sent}}`);
});

test("an integer past 2^53 is kept by a webhook, and refused by its field anywhere else", {
  timeout: 60_000,
}, async () => {
  const { waysIn, rootDir, chat, server } = await openRelay();
  let sessions = 0;
  const property = fc.asyncProperty(longInteger, async (digits) => {
    for (const [way, send] of Object.entries(waysIn)) {
      const isKept = way === "webhook" || way === "form";
      // From 1e21 on, a host's own number is a float like any other.
      if (way === "sdk" && Math.abs(Number(digits)) >= 1e21) continue;
      expect(await send(`s${++sessions}`, `[{"id":${digits}}]`)).toEqual(
        isKept
          ? JSON.parse(returnsOf(`[{"id":"${digits}"}]`))
          : expect.stringContaining("sent.0.id' is a number past 2^53"),
      );
    }
  });
  await fc.assert(property, { seed: 16, numRuns: 4, examples: [["9007199254740993"]] });

  const { code, stderr } = await archmax(rootDir, ["run", "relay", "--variables", '{"sent":9007199254740993}']);
  expect([code, stderr]).toEqual([2, expect.stringContaining("'sent' is a number past 2^53")]);

  chat.reply({ calls: [{ name: "echo", args: '{"id":9007199254740993}' }] }, "Sorry.");
  await waysIn.sdk("model", "1");
  const { messages } = await server.runtime.sessions.get("model");
  expect(messages.find(({ role }) => role === "tool").text).toMatch(/^Error: .*'id' is a number past 2\^53/);
});
