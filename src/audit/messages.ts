// One recorded message, in OpenAI's or Anthropic's form, as the messages that a check is given.
import * as z from "zod";
import { isObject } from "../base/json.js";
import { readArguments } from "../model/tool-arguments.js";
import type { HistoryMessage } from "../session/history.js";

export interface RecordedCall {
  id?: string;
  name: string;
  args: Record<string, unknown>;
  /** Why the arguments could not be read. That is the model's mistake, and not the recording's. */
  malformed?: string;
}

export interface RecordedMessage extends HistoryMessage {
  toolCalls?: RecordedCall[];
  /** On a tool's message, where the recording says so. */
  isError?: boolean;
}

const id = z.union([z.string(), z.number().transform(String)]).nullish();
const name = z.string().min(1);
const named = z.object({ name, arguments: z.unknown().optional() });

/** A block of another kind may hold a call, and to pass over one would hide it from the audit. */
const block = z
  .looseObject({ type: z.string(), text: z.string().optional(), id, tool_use_id: id, name: name.optional() })
  .refine(({ type }) => !/^(tool[-_]?(call|invocation)|function)/i.test(type), "This form of a call is not read")
  .refine(({ type, name }) => !type.endsWith("tool_use") || name !== undefined, "A call needs a 'name'");
const content = z.preprocess(
  (value) => (typeof value === "string" ? [{ type: "text", text: value }] : (value ?? [])),
  z.array(block, "Expected text, or a list of blocks"),
);
const foreign = z.never("This form of a message is not read").optional();

const chatMessage = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool", "function"]),
  content,
  name: z.string().nullish(),
  tool_call_id: id,
  tool_calls: z
    .array(
      z.union(
        [z.object({ id, function: named }), z.object({ id, custom: z.looseObject({ name }) })],
        "A call needs 'function' with a 'name'",
      ),
    )
    .nullish(),
  function_call: named.nullish(),
  toolCalls: foreign,
  parts: foreign,
});

/** An item of OpenAI's Responses API that is no message. */
const responsesItem = z.discriminatedUnion("type", [
  named.extend({ type: z.enum(["function_call", "mcp_call"]), call_id: id }),
  z.object({ type: z.literal("function_call_output"), call_id: id, output: z.unknown() }),
  z.object({ type: z.enum(["reasoning", "web_search_call", "file_search_call", "mcp_list_tools"]) }),
]);

export function isMessage(value: unknown): boolean {
  return isObject(value) && ("role" in value || "type" in value);
}

/** Anthropic's tool results come in a user's message, and become messages of their own: the user did not say them. */
export function readMessage(value: unknown): RecordedMessage[] | z.ZodError {
  if (isObject(value) && "type" in value && value.type !== "message" && !("role" in value)) return readItem(value);
  const { data: message, error } = chatMessage.safeParse(value);
  if (!message) return error;
  const { role, content: blocks, tool_calls, function_call } = message;
  const text = textOf(blocks);
  if (role === "tool" || role === "function") {
    return [{ role: "tool", text, id: message.tool_call_id ?? undefined, tool: message.name ?? undefined }];
  }

  const results = blocks.flatMap(({ type, tool_use_id, content, is_error }): RecordedMessage[] =>
    type.endsWith("tool_result")
      ? [{ role: "tool", text: textOf(content), id: tool_use_id ?? undefined, isError: is_error === true }]
      : [],
  );
  const toolCalls = [
    ...(function_call ? [callOf(undefined, function_call)] : []),
    ...(tool_calls ?? []).map((call) =>
      "function" in call
        ? callOf(call.id, call.function)
        : callOf(call.id, { name: call.custom.name, arguments: call.custom.input }),
    ),
    ...blocks.flatMap(({ type, id, name = "", input }) =>
      type.endsWith("tool_use") ? callOf(id, { name, arguments: input }) : [],
    ),
  ];
  const own: RecordedMessage = { role: role === "developer" ? "system" : role, text };
  if (toolCalls.length > 0) return [{ ...own, toolCalls }, ...results];
  return results.length > 0 && text === "" ? results : [...results, own];
}

function readItem(value: unknown): RecordedMessage[] | z.ZodError {
  const { data: item, error } = responsesItem.safeParse(value);
  if (!item) return error;
  if (item.type === "function_call_output") {
    return [{ role: "tool", text: textOf(item.output), id: item.call_id ?? undefined }];
  }
  return "name" in item ? [{ role: "assistant", text: "", toolCalls: [callOf(item.call_id, item)] }] : [];
}

function callOf(id: string | null | undefined, { name, arguments: sent }: z.infer<typeof named>): RecordedCall {
  return { id: id ?? undefined, name, ...readArguments(sent) };
}

function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : (JSON.stringify(content) ?? "");
  return content.flatMap((part) => (typeof part?.text === "string" ? part.text : [])).join("\n");
}
