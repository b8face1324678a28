// Mastra's durable agent on libSQL, with crash recovery on (without it, no step is stored) and what its docs advise to
// cut writes: storage version 2 and a fixed memory instance. The replay cache for streams is off.
import { join } from "node:path";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { Mastra } from "@mastra/core";
import { Agent } from "@mastra/core/agent";
import { createDurableAgent } from "@mastra/core/agent/durable";
import { createTool } from "@mastra/core/tools";
import { LibSQLStore } from "@mastra/libsql";
import { Memory } from "@mastra/memory";

export async function openAgent({ directory, url, system, tools, callTool, maxSteps }) {
  const storage = new LibSQLStore({ id: "bench", url: `file:${join(directory, "mastra.db")}` });
  await storage.init();
  const mastraTools = tools.map(({ name, description, parameters }) => [
    name,
    createTool({
      id: name,
      description,
      inputSchema: parameters,
      execute: async (input, context) => callTool(context.agent.threadId, name, input),
    }),
  ]);
  const agent = new Agent({
    id: "bench",
    name: "Bench",
    instructions: system,
    model: createOpenAICompatible({ name: "bench", baseURL: url }).chatModel("bench"),
    tools: Object.fromEntries(mastraTools),
    memory: new Memory({ storage, options: { lastMessages: maxSteps, generateTitle: false } }),
  });
  const durable = createDurableAgent({ agent, maxSteps, storageVersion: 2, cache: false });
  const mastra = new Mastra({ agents: { durable }, storage, logger: false, recovery: { durableAgents: "auto" } });
  return {
    store: directory,
    async send(id, message) {
      const { output, cleanup } = await durable.stream(message, { memory: { thread: id, resource: id }, maxSteps });
      const text = await output.text;
      cleanup();
      return text;
    },
    async close() {
      // The other stores fold their write-ahead log in on closing, so it is not counted against this one either.
      await storage.client.execute("PRAGMA wal_checkpoint(TRUNCATE)");
      await mastra.shutdown();
    },
  };
}
