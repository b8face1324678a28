// The least that a tool loop can do with the openai package. Not durable, not streamed, and nothing is validated.
import OpenAI from "openai";

export function openAgent({ url, system, tools, callTool }) {
  const client = new OpenAI({ baseURL: url, apiKey: "none" });
  const functions = tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  const histories = new Map();
  return {
    async send(id, content) {
      const messages = histories.get(id) ?? [{ role: "system", content: system }];
      histories.set(id, messages);
      messages.push({ role: "user", content });
      for (;;) {
        const { choices } = await client.chat.completions.create({ model: "bench", messages, tools: functions });
        const { message } = choices[0];
        messages.push(message);
        if (!message.tool_calls) return message.content;
        for (const { id: callId, function: call } of message.tool_calls) {
          const result = callTool(id, call.name, JSON.parse(call.arguments));
          messages.push({ role: "tool", tool_call_id: callId, content: result });
        }
      }
    },
    close() {},
  };
}
