import type { AnswerOptions, Model, ModelAnswer, ModelMessage, ModelRequest, ToolSpec } from "../../src/model/port.js";

export function toolSpec(name: string): ToolSpec {
  return { name, description: `Does ${name}.`, parameters: { type: "object", properties: {} } };
}

export function modelRequest(fields: Partial<ModelRequest> = {}): ModelRequest {
  return {
    system: { stable: "Stable.", state: "State." },
    messages: [{ role: "user", text: "Hello." }],
    tools: [toolSpec("count"), toolSpec("list")],
    asker: { sessionId: "s", workflow: "w", state: "a", purpose: "agent" },
    ...fields,
  };
}

export function ask(
  model: Model,
  fields?: Partial<ModelRequest>,
  options?: Partial<AnswerOptions>,
): Promise<ModelAnswer> {
  return model.answer(modelRequest(fields), { signal: new AbortController().signal, ...options });
}

/** The conversation once `answer` has been stored and read back, and each of its calls answered. */
export function historyAfter({ text, calls: made, opaque }: ModelAnswer): ModelMessage[] {
  const calls = made.map((call, index) => ({ ...call, id: `ourcall0${index}` }));
  const answers = calls.map(({ id, name }) => ({ role: "tool", id, tool: name, text: "ok" }));
  return JSON.parse(
    JSON.stringify([{ role: "user", text: "Hello." }, { role: "assistant", text, calls, opaque }, ...answers]),
  );
}
