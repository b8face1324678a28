// The support example, through the real provider packages.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { describe, expect, it, onTestFinished } from "vitest";
import config from "../../examples/support/archmax.config.mjs";
import { standInModel } from "../../examples/support/stand-in-model.mjs";
import { createAgent, openSqliteStore } from "../../src/index.js";
import { plainJson } from "../support/provider-apis.mjs";
import { startProviders } from "../support/provider-server.mjs";
import { archmax, workspace } from "../support/workspace.js";

const MODELS = [
  { id: "anthropic/claude-sonnet-5-5", api: "anthropic", grows: true, fallback: "openai/gpt-5.6" },
  { id: "openai/gpt-5.6", api: "responses", grows: true, fallback: "google/gemini-3-pro" },
  { id: "anthropic/claude-sonnet-4-5", api: "anthropic", grows: false, fallback: "openai/gpt-5.6" },
  { id: "google/gemini-3-pro", api: "google", grows: false, fallback: "anthropic/claude-opus-5-5" },
  { id: "bedrock/anthropic.claude-sonnet-5-5", api: "bedrock", grows: false, fallback: "anthropic/claude-opus-5-5" },
  { id: "claude-sonnet-5-5", api: "chat", grows: false, fallback: "gpt-5" },
];

/** The example's stand-in model, which here knows only what came over the wire. */
function standIn({ state, messages, instructions }) {
  if (instructions[0].startsWith("You condense")) return { text: "They want a refund for a cracked pen." };
  const graded = /^Grade the session at the state '(.+?)'/.exec(messages[0].text)?.[1];
  return standInModel.answer({ asker: { state: graded ?? state }, messages }, {});
}

function copyOfExample() {
  const rootDir = workspace();
  for (const part of ["workflows", "skills", "AGENTS.md"]) {
    cpSync(join("examples/support", part), join(rootDir, part), { recursive: true });
  }
  return rootDir;
}

/** Each `send` opens the workspace anew, so nothing but the store outlives a turn. */
async function desk({ id, api, fallback }: (typeof MODELS)[number]) {
  let fail = (_request) => undefined;
  const providers = await startProviders((request) => fail(request) ?? standIn(request));
  onTestFinished(providers.close);
  const rootDir = copyOfExample();
  const file = join(rootDir, "workflows/support/workflow.yaml");
  const edit = (from: string, to: string) => writeFileSync(file, readFileSync(file, "utf8").replace(from, to));
  edit("\nstates:", `\nsettings: { model: ${id}, fallbackModels: [${fallback}] }\nstates:`);
  const bedrock = createAmazonBedrock({ baseURL: providers.url, apiKey: "bedrock-key", region: "eu-west-1" });

  async function send(input) {
    const sessionStore = openSqliteStore({ directory: rootDir });
    const agent = await createAgent({
      workflow: "support",
      workspace: { rootDir, sessionStore },
      config: false,
      tools: config.tools,
      env: { ...providers.env, ...(api === "chat" && { ARCHMAX_API_BASE_URL: providers.url }) },
      modelFactory: (_role, _env, name) => (name?.startsWith("bedrock/") ? bedrock(name.slice(8)) : undefined),
    });
    try {
      return await agent.workflow.send("s", input);
    } finally {
      await agent.close();
      await sessionStore.close();
    }
  }
  const start = () => send({ message: "My pen is cracked. Refund it.", variables: { customer: "studio@example.com" } });
  const approve = () => send({ decision: { to: "pay", by: "finance@example.com", seq: 2 } });
  return { ...providers, rootDir, edit, send, start, approve, failWith: (failure) => (fail = failure) };
}

const ORDER = { message: "It was ORD-1001." };
const hostTools = ({ callable }) => callable.filter((name) => !name.startsWith("archmax_"));
const extendsRequest = (request, before) =>
  plainJson([request.head, request.items.slice(0, before.items.length)]) === plainJson([before.head, before.items]);

describe.each(MODELS)("$id", (model) => {
  it("refunds across restarts, with each state's tools and no refusal", async () => {
    const { start, send, approve, accepted, refused } = await desk(model);
    expect((await start()).reply).toContain("Which order");
    expect((await send(ORDER)).reply).toContain("with a colleague");
    expect((await send({ message: "Any news?" })).kind).toBe("parked");
    expect((await approve()).reply).toMatch(/paid .* RF-/);

    expect(refused).toEqual([]);
    expect(new Set(accepted.map(({ api }) => api))).toEqual(new Set([model.api]));
    const inState = (name: string) => accepted.filter(({ state }) => state === name);
    expect(inState("triage").map(hostTools)).toEqual([[]]);
    expect(inState("refund-request").map(hostTools)).toEqual(Array(4).fill(["list_orders"]));
    expect(inState("refund-paid")[0].callable).not.toContain("archmax_advance");
    for (const parked of inState("refund-review")) {
      expect(parked.head[0]).toEqual(inState("refund-request")[0].head[0]);
      expect(parked.messages.map(({ tool }) => tool)).toContain("list_orders");
      // Bedrock has no way to forbid calls and keep the tools.
      if (model.api !== "bedrock") expect(parked.callable).toEqual([]);
    }

    const pairs = accepted.slice(1).map((request, index) => [request, accepted[index]]);
    const growing = pairs.filter(([request, before]) => model.grows || request.state === before.state);
    expect(growing.length).toBeGreaterThanOrEqual(4);
    for (const [request, before] of growing) {
      expect(extendsRequest(request, before)).toBe(true);
      expect(request.signatures).toHaveLength(before.signatures.length + 1);
    }
  });

  it("goes on after a summary, a fallback and an edit, and leaves out only the stale reasoning", async () => {
    const { start, send, approve, edit, failWith, accepted, refused } = await desk(model);
    await start();
    const full = "prompt is too long: 250000 tokens > 200000 maximum";
    failWith(() => (refused.length === 0 ? { status: 400, message: full } : undefined));
    expect((await send(ORDER)).state).toBe("refund-review");
    expect(plainJson(accepted.at(-1).items)).toContain("They want a refund for a cracked pen.");

    const down = { status: 503, message: "Overloaded", headers: { "retry-after": "600" } };
    failWith(() => (refused.length === 1 ? down : undefined));
    expect((await send({ message: "Any news?" })).reply).toContain("with a colleague");
    expect(accepted.at(-1).signatures).toEqual([]);
    await send({ message: "And now?" });
    expect(accepted.at(-1).api).toBe(model.api);
    expect(accepted.at(-1).signatures.length).toBeGreaterThan(0);

    edit("Help one customer", "Kindly help one customer");
    expect((await approve()).reply).toMatch(/paid .* RF-/);
    expect(accepted.at(-1).signatures).toEqual([]);
    expect(refused).toEqual([full, down.message]);
  });

  it("drafts notices that a grader sends back", async () => {
    const { send, refused } = await desk(model);
    const outcome = await send({ trigger: "orders_delayed", variables: { order_ids: ["ORD-1002"] } });
    expect([outcome.kind, outcome.returns, refused]).toEqual(["completed", { report: "scratchpad/notices.md" }, []]);
  });
});

it("goes on with a format 1 session that holds thinking blocks", async () => {
  const { rootDir, send, approve, accepted, refused } = await desk(MODELS[0]);
  cpSync("test/fixtures/format-1/thinking.db", join(rootDir, "store.db"));
  expect(readFileSync(join(rootDir, "store.db"), "latin1")).toContain('"signature"');
  expect((await send({ message: "Any news?" })).kind).toBe("parked");
  expect((await approve()).reply).toMatch(/paid .* RF-/);
  expect([refused, accepted.map(({ signatures }) => signatures.length)]).toEqual([[], [0, 1]]);
  expect(extendsRequest(accepted[1], accepted[0])).toBe(true);
});

it("runs the example as it stands on a provider that a .env file names", async () => {
  const providers = await startProviders(standIn);
  onTestFinished(providers.close);
  const rootDir = copyOfExample();
  for (const part of ["archmax.config.mjs", "stand-in-model.mjs", "orders.json"]) {
    cpSync(join("examples/support", part), join(rootDir, part));
  }
  const settings = {
    ARCHMAX_MODEL: "anthropic/claude-haiku-5-5",
    ANTHROPIC_API_KEY: "from-file",
    ANTHROPIC_BASE_URL: providers.url,
  };
  writeFileSync(
    join(rootDir, ".env"),
    Object.entries(settings)
      .map((pair) => `${pair.join("=")}\n`)
      .join(""),
  );
  const args = ["run", "support", "Where is my order?", "--variables", '{"customer":"studio@example.com"}'];
  const { stdout } = await archmax(rootDir, args, { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined });
  expect(stdout).toContain("ORD-1001");
  expect(providers.accepted[0]).toMatchObject({ model: "claude-haiku-5-5", headers: { "x-api-key": "from-file" } });
});
