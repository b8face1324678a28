// The two loops that are compared, each through the provider's real package or the runtime's own client.
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { jsonSchema, streamText } from "ai";
import { createAgent, openSqliteStore } from "archmax-runtime";
import { isWrite } from "../../examples/retail/eval/oracle.mjs";
import { shopTools } from "../../examples/retail/shop-tools.mjs";
import { CLOSING } from "./script.mjs";

export const KINDS = [
  {
    label: "Current Claude",
    grows: true,
    env: () => ({ ARCHMAX_MODEL: "anthropic/claude-sonnet-5-5" }),
    model: (baseURL) => createAnthropic({ baseURL, apiKey: "key" })("claude-sonnet-5-5"),
  },
  {
    label: "OpenAI, Responses API",
    grows: true,
    env: () => ({ ARCHMAX_MODEL: "openai/gpt-5.6" }),
    model: (baseURL) => createOpenAI({ baseURL, apiKey: "key" }).responses("gpt-5.6"),
    strict: false,
  },
  {
    label: "Any other, chat completions",
    env: (baseURL) => ({ ARCHMAX_MODEL: "other", ARCHMAX_API_BASE_URL: baseURL }),
    model: (baseURL) => createOpenAICompatible({ baseURL, name: "other" })("other"),
  },
];

/** The workspace's workflow over the shop's tools. The customer types yes to each confirmation. */
export async function openGoverned(kind, providers, rootDir) {
  const db = {};
  const tools = shopTools(db);
  let writes = 0;
  for (const [name, tool] of Object.entries(tools).filter(([name]) => isWrite({ name }))) {
    const handler = (input, context) => {
      writes++;
      return tool.handler(input, context);
    };
    tools[name] = { ...tool, handler };
  }
  const blocked = [];
  let agent;
  let sessionStore;

  async function close() {
    await agent?.close();
    await sessionStore?.close();
  }

  /** Each conversation has a store of its own, so that no limit across sessions carries over from another task. */
  async function play({ id, opening, calls }, initial) {
    await close();
    Object.assign(db, structuredClone(initial));
    writes = 0;
    sessionStore = openSqliteStore({ memory: true });
    agent = await createAgent({
      workspace: { rootDir, sessionStore },
      config: false,
      env: { ...providers.env, ...kind.env(providers.url) },
      tools,
      onEvent: (event) => event.type === "tool-blocked" && blocked.push(event.reason),
    });
    let outcome = await agent.workflow.send("s", { message: opening });
    while (outcome.pending?.call) outcome = await agent.workflow.send("s", { message: "yes" });
    // A conversation that did less than the plain loop would look cheap.
    if (outcome.reply !== CLOSING || blocked.length > 0 || writes !== calls.filter(isWrite).length) {
      throw new Error(`Task ${id} did not make all its calls: ${blocked[0] ?? outcome.rejected ?? outcome.reply}`);
    }
  }
  return { play, close };
}

/** The policy as the system prompt, and all the tools. */
export async function playPlain(kind, { url }, { opening }, { db, policy }) {
  const tools = Object.entries(shopTools(structuredClone(db))).map(([name, { description, inputSchema, handler }]) => [
    name,
    {
      description,
      inputSchema: jsonSchema(inputSchema),
      strict: kind.strict,
      execute: async (input) => handler(input),
    },
  ]);
  const messages = [{ role: "user", content: opening }];
  for (;;) {
    const result = streamText({
      model: kind.model(url),
      system: policy,
      messages,
      tools: Object.fromEntries(tools),
      providerOptions: { openai: { store: false } },
    });
    messages.push(...(await result.response).messages);
    if ((await result.text) === CLOSING) return;
    if (messages.at(-1).role === "assistant") messages.push({ role: "user", content: "yes" });
  }
}
