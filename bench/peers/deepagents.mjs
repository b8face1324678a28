// deepagents on SQLite at its fastest and smallest: message deltas, no streaming, and schemas that need no conversion.
// It keeps LangGraph's defaults, so it commits in the background and does not sync each commit.
import { tool } from "@langchain/core/tools";
import { MessagesDeltaValue, StateSchema } from "@langchain/langgraph";
import { ChatOpenAICompletions } from "@langchain/openai";
import { createDeepAgent } from "deepagents";
import { openSaver } from "./sqlite-saver.mjs";

export function openAgent({ directory, url, system, tools, callTool, maxSteps }) {
  const checkpointer = openSaver(directory);
  const agent = createDeepAgent({
    model: new ChatOpenAICompletions({ model: "bench", apiKey: "none", configuration: { baseURL: url } }),
    systemPrompt: system,
    tools: tools.map(({ name, description, parameters }) =>
      tool((input, config) => callTool(config.configurable.thread_id, name, input), {
        name,
        description,
        schema: parameters,
      }),
    ),
    stateSchema: new StateSchema({ messages: MessagesDeltaValue }),
    checkpointer,
  });
  return {
    store: directory,
    async send(id, content) {
      const config = { configurable: { thread_id: id }, recursionLimit: maxSteps };
      return (await agent.invoke({ messages: [{ role: "user", content }] }, config)).messages.at(-1).text;
    },
    close: () => checkpointer.db.close(),
  };
}
