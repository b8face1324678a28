// Anthropic's Messages API and OpenAI's Responses API for the model server, by path. A request is read as chat messages.
import { APIS } from "../test/support/provider-apis.mjs";

const usage = { input_tokens: 100, output_tokens: 10 };

const streamedBy =
  ({ write }) =>
  ({ text, calls }, id) =>
    write({ text, calls: calls.map((call) => ({ name: call.name, args: JSON.parse(call.arguments) })) }, undefined, id);

const anthropic = {
  chatMessages: ({ messages }) =>
    messages.flatMap(({ role, content }) => {
      const parts = (type) => content.filter((part) => part.type === type);
      const results = parts("tool_result").map((result) => ({ role: "tool", content: result.content }));
      return results.length > 0 ? results : { role, content: parts("text"), tool_calls: parts("tool_use") };
    }),
  streamed: streamedBy(APIS.anthropic),
  whole: ({ text, calls }, id) => ({
    type: "message",
    id: `msg_${id}`,
    content: [
      ...(text ? [{ type: "text", text }] : []),
      ...calls.map((call) => ({ type: "tool_use", id: call.id, name: call.name, input: JSON.parse(call.arguments) })),
    ],
    stop_reason: calls.length > 0 ? "tool_use" : "end_turn",
    usage,
  }),
};

/** For answers that hold either text or one call. */
const responses = {
  chatMessages: ({ input }) =>
    input.map((item) => {
      if (item.type === "function_call") return { role: "assistant", tool_calls: [item] };
      return item.type === "function_call_output" ? { role: "tool", content: item.output } : item;
    }),
  streamed: streamedBy(APIS.responses),
  whole: ({ text, calls: [call] }, id) => ({
    id: `resp_${id}`,
    created_at: 1,
    model: "model",
    output: [
      call
        ? { type: "function_call", id: `fc_${id}`, call_id: call.id, name: call.name, arguments: call.arguments }
        : {
            type: "message",
            role: "assistant",
            id: `msg_${id}`,
            content: [{ type: "output_text", text, annotations: [] }],
          },
    ],
    usage,
  }),
};

export const providerApis = { "/v1/messages": anthropic, "/v1/responses": responses };
