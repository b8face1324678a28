// The AI SDK's tool loop, without streaming. Not durable: conversations stay in memory.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, jsonSchema, stepCountIs, tool } from "ai";

export function openAgent({ url, system, tools, callTool, maxSteps }) {
  const model = createOpenAICompatible({ name: "bench", baseURL: url }).chatModel("bench");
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
      const result = await generateText({ model, instructions: system, messages, tools: toolsFor(id), stopWhen });
      histories.set(id, [...messages, ...result.responseMessages]);
      return result.text;
    },
    close() {},
  };
}
