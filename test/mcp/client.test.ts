import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { serve } from "@hono/node-server";
import { createMcpHandler, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { describe, expect, onTestFinished, test } from "vitest";
import { type ScriptedCall, scriptedModel } from "../../src/cases/scripted-model.js";
import { createAgent } from "../../src/index.js";
import { shopServer } from "../support/mcp-server.mjs";
import { archmax, workspace } from "../support/workspace.js";

const STDIO = {
  command: process.execPath,
  args: [fileURLToPath(new URL("../support/mcp-server.mjs", import.meta.url))],
};
const allow = [
  { tool: "shop__order", args: { id: ["A-*"] } },
  ...["open", "fail", "photo", "hang", "process", "crash"].map((name) => `shop__${name}`),
];
const FILES = { "workflows/w/workflow.yaml": { states: { work: { triggers: { manual: {} }, tools: { allow } } } } };

/** An agent whose model makes one of `calls` in each turn. `next` runs a turn and gives the tool's answer. */
async function connected(shop: object, calls: ScriptedCall[] = []) {
  const rootDir = workspace(FILES);
  const model = scriptedModel({ work: calls.flatMap((call) => [{ call: [call] }, { say: "Done." }]) });
  const agent = await createAgent({ workspace: { rootDir }, mcpServers: { shop }, model });
  onTestFinished(() => agent.close());
  const next = async () => {
    await agent.workflow.send("s", { message: "Go." });
    return model.requests.at(-1).messages.at(-1).text;
  };
  return { agent, rootDir, model, next };
}

async function listening(fetch: (request: Request) => Promise<Response>) {
  const server = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, stop };
}

const order = (id: unknown) => ({ tool: "shop__order", input: { id } });

describe("over HTTP", () => {
  test("a server's tools are offered, guarded and answered like any host tool", async () => {
    const handler = createMcpHandler(shopServer);
    const { url } = await listening(async (request) =>
      request.headers.get("authorization") === "Bearer k"
        ? handler.fetch(request)
        : new Response(null, { status: 401 }),
    );
    const tools = { open: { paths: { path: "read" } }, hang: { timeoutMs: 50 } };
    const { agent, model, next } = await connected({ url, headers: { authorization: "Bearer k" }, tools }, [
      order("A-1"),
      order("B-1"),
      { tool: "shop__open", input: { path: "scratchpad/./a" } },
      { tool: "shop__open", input: { path: "../a" } },
      { tool: "shop__open" },
      { tool: "shop__fail" },
      { tool: "shop__hang" },
      { tool: "shop__photo" },
    ]);
    expect(await next()).toBe('{"mcp_text":"Found it.","id":"A-1","total":48}');
    expect(model.requests[0].tools.find(({ name }) => name === "shop__order")).toMatchObject({
      description: "The order tool.",
      parameters: { required: ["id"] },
    });
    expect(await next()).toContain("BLOCKED");
    expect(await next()).toBe("opened scratchpad/a");
    expect(await next()).toContain("BLOCKED");
    expect(await next()).toMatch(/^Error: .*path/);
    expect(await next()).toBe("Error: The till is closed.");
    expect(await next()).toContain("did not answer within 50 ms");
    const [, path] = /saved as (.*\.png)/.exec(await next());
    expect([...(await agent.sessions.readFile("s", path))]).toEqual([0, 1, 2]);

    await expect(connected({ url })).rejects.toThrow(/'shop' could not be reached/);
    await expect(connected({ url, headers: { authorization: "Bearer k" }, tools: { opne: {} } })).rejects.toThrow(
      /names 'opne'/,
    );
  });

  test("an older server that has forgotten the session is greeted again", async () => {
    const sessions = new Map();
    const { url, stop } = await listening(async (request) => {
      const id = request.headers.get("mcp-session-id");
      if (id) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: 404 });
      const transport = new WebStandardStreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (made) => void sessions.set(made, transport),
      });
      await shopServer().connect(transport);
      return transport.handleRequest(request);
    });
    const { next } = await connected({ url }, [order("A-1"), order("A-2"), order("A-3")]);
    expect(await next()).toContain("A-1");
    sessions.clear();
    expect(await next()).toContain('"A-2"');
    stop();
    expect(await next()).toContain("outcome is unknown");
  });
});

describe("over stdio", () => {
  test("a server runs in the workspace without the host's secrets, is started again after a crash, and ends on close", async () => {
    process.env.HOST_SECRET = "x";
    const calls = ["process", "crash", "process"].map((name) => ({ tool: `shop__${name}` }));
    const { agent, rootDir, next } = await connected({ ...STDIO, env: { GIVEN: "yes" } }, calls);
    const first = JSON.parse(await next());
    expect(first).toMatchObject({
      cwd: realpathSync(rootDir),
      env: { GIVEN: "yes" },
      meta: { "archmax/idempotencyKey": expect.any(String) },
    });
    expect(first.env.HOST_SECRET).toBeUndefined();
    expect(await next()).toContain("outcome is unknown");
    const { pid } = JSON.parse(await next());
    expect(pid).not.toBe(first.pid);
    expect(readFileSync(join(rootDir, "crashes.txt"), "utf8")).toBe("crash\n");
    await agent.close();
    expect(() => process.kill(pid, 0)).toThrow(/ESRCH/);
  });

  test("the CLI takes its servers from the config", async () => {
    const root = workspace({
      "archmax.config.mjs": `export default ${JSON.stringify({ mcpServers: { shop: STDIO } })}`,
      "workflows/w/workflow.yaml": {
        states: {
          work: { type: "code", script: "scripts/s.js", triggers: { manual: {} }, tools: { allow: ["shop__order"] } },
        },
      },
      "workflows/w/scripts/s.js": `export default async ({ tools }) => {
        await tools.archmax_set_variables({ variables: JSON.parse(await tools.shop__order({ id: "A-1" })) });
      }`,
    });
    expect((await archmax(root, ["run", "--json"])).json().variables.total.value).toBe(48);
  });

  test("commands that run no tool work while a server cannot start", async () => {
    const config = { mcpServers: { shop: { command: "./missing" } }, essentialTools: ["shop__order"] };
    const root = workspace({ ...FILES, "archmax.config.mjs": `export default ${JSON.stringify(config)}` });
    const [run, ...others] = await Promise.all(
      [["run", "Hi"], ["sessions"], ["graph"]].map((args) => archmax(root, args)),
    );
    expect(run).toMatchObject({ code: 1, stderr: expect.stringMatching(/'shop' could not be started: .*ENOENT/) });
    expect(others.map(({ code }) => code)).toEqual([0, 0]);
  });
});

test.each([
  [{ shop: { comand: "x" } }, /mcpServers\.shop\.command/],
  [{ shop: { url: "file:///x" } }, /mcpServers\.shop\.url/],
  [{ shop: { command: "x", tools: { a: { path: {} } } } }, /mcpServers\.shop\.tools\.a: .*"path"/],
  [{ shop: null }, /mcpServers\.shop: /],
  [{ a__b: STDIO }, /cannot name an MCP server/],
])("refuses the option %j", async (mcpServers, message) => {
  await expect(createAgent({ workspace: { rootDir: workspace(FILES) }, mcpServers })).rejects.toThrow(message);
});
