// The AI SDK's tool loop, without streaming. Not durable: conversations stay in memory.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, jsonSchema, stepCountIs, tool } from "ai";

/** The providers' packages are those that were installed with archmax-runtime, so both loops go through the same code. */
async function modelAt(baseURL, name = "") {
  const [provider, id] = name.split("/");
  const connection = { baseURL, apiKey: "none" };
  if (provider === "anthropic") return (await import("@ai-sdk/anthropic")).createAnthropic(connection)(id);
  if (provider === "openai") return (await import("@ai-sdk/openai")).createOpenAI(connection).responses(id);
  return createOpenAICompatible({ name: "bench", baseURL }).chatModel("bench");
}

export async function openAgent({ url, model: name, system, tools, callTool, maxSteps, generate = generateText }) {
  const model = await modelAt(url, name);
  // Otherwise a request to the Responses API only refers to earlier answers, and the model server refuses it.
  const providerOptions = name?.startsWith("openai/") ? { openai: { store: false } } : undefined;
  const histories = new Map();
  const toolsFor = (id) =>
    Object.fromEntries(
      tools.map(({ name, description, parameters }) => [
        name,
        tool({ description, inputSchema: jsonSchema(parameters), execute: (input) => callTool(id, name, input) }),
      ]),
    );
  return {
    async send(id, content) {
      const messages = [...(histories.get(id) ?? []), { role: "user", content }];
      const stopWhen = stepCountIs(maxSteps);
      const result = await generate({
        model,
        instructions: system,
        messages,
        tools: toolsFor(id),
        stopWhen,
        providerOptions,
      });
      histories.set(id, [...messages, ...result.responseMessages]);
      return result.text;
    },
    close() {},
  };
}
