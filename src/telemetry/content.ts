// What was said, as the JSON attributes of the GenAI conventions.
import type { Attributes } from "@opentelemetry/api";
import type { ModelAnswer, ModelMessage, ModelRequest } from "../model/port.js";

export function requestContent({ system, messages }: ModelRequest): Attributes {
  return {
    "gen_ai.system_instructions": JSON.stringify([system.stable, system.state].flatMap(textParts)),
    "gen_ai.input.messages": JSON.stringify(
      messages.map((message) => ({ role: message.role, parts: partsOf(message) })),
    ),
  };
}

export function answerContent(answer: ModelAnswer): Attributes {
  const message = { role: "assistant", parts: assistantParts(answer), finish_reason: finishReason(answer) };
  return { "gen_ai.output.messages": JSON.stringify([message]) };
}

export function finishReason({ cut, calls }: ModelAnswer): string {
  if (cut) return "length";
  return calls.length > 0 ? "tool_call" : "stop";
}

function partsOf(message: ModelMessage): object[] {
  if (message.role === "tool") return [{ type: "tool_call_response", id: message.id, response: message.text }];
  return message.role === "user" ? textParts(message.text) : assistantParts(message);
}

function assistantParts(said: {
  text: string;
  calls: readonly { id?: string; name: string; args: unknown }[];
}): object[] {
  const calls = said.calls.map(({ id, name, args }) => ({ type: "tool_call", id, name, arguments: args }));
  return [...textParts(said.text), ...calls];
}

function textParts(content: string): object[] {
  return content === "" ? [] : [{ type: "text", content }];
}
