import { type JsonObject, objectIn, textIn, wellFormedJson } from "../json.js";
import type { ModelMessage, ModelRequest, ToolCall, ToolSpec } from "../port.js";
import {
  type CacheControl,
  cacheControl,
  isContinued,
  oncePerObject,
  systemText,
  wireText,
} from "../portable-request.js";
import { portableSchema } from "../portable-schema.js";
import type { ModelSettings } from "../settings.js";
import { wireName } from "../tool-aliases.js";
import type { Dialect } from "./dialect.js";

const ending = Buffer.from("]}");

/** Its parts, each serialised once, so that a call costs only its new messages and repeats the rest exactly. */
export type RequestBody = [opening: Buffer, conversation: Buffer, ending: Buffer];

export function requestBody(id: string, request: ModelRequest, settings: ModelSettings, dialect: Dialect): RequestBody {
  const marker = cacheControl(id, request, settings);
  const stream = settings.streaming !== false;
  const options = wellFormedJson({
    model: id,
    temperature: request.sampling?.temperature ?? settings.temperature,
    [dialect.limitField]: request.sampling?.maxTokens ?? settings.maxTokens,
    stream,
    stream_options: stream && dialect.streamOptions ? { include_usage: true } : undefined,
    cache_control: dialect.automaticCache && isContinued(request) ? marker : undefined,
  });
  return [openingBytes(options, request, marker), conversationBytes(request.messages), ending];
}

const toolsJson = oncePerObject((tools: readonly ToolSpec[]) => {
  const functions = tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name: wireName(name), description, parameters: portableSchema(parameters) },
  }));
  return tools.length > 0 ? `,"tools":${wellFormedJson(functions)}` : "";
});

const openings = new WeakMap<object, { variant: string; tools: readonly ToolSpec[]; bytes: Buffer }>();

/** All that comes before the conversation. */
function openingBytes(options: string, { system, tools }: ModelRequest, marker: CacheControl | undefined): Buffer {
  const variant = marker ? `${options} marked ${marker.ttl}` : options;
  const known = openings.get(system);
  if (known?.variant === variant && known.tools === tools) return known.bytes;
  const message = wellFormedJson({
    role: "system",
    content: marker ? markedParts(system, marker) : systemText(system),
  });
  const bytes = Buffer.from(`${options.slice(0, -1)}${toolsJson(tools)},"messages":[${message}`);
  openings.set(system, { variant, tools, bytes });
  return bytes;
}

function markedParts({ stable, state }: ModelRequest["system"], marker: CacheControl): JsonObject[] {
  const marked = { type: "text", text: stable, cache_control: marker };
  return state ? [marked, { type: "text", text: `\n\n${state}` }] : [marked];
}

/** Only ever appended to, since a request that is still being sent shares its bytes. */
interface Conversation {
  messages: ModelMessage[];
  buffer: Buffer;
  length: number;
}

/** By first message. */
const conversations = new WeakMap<object, Conversation>();

function conversationBytes(messages: readonly ModelMessage[]): Buffer {
  const [first = {}] = messages;
  let written = conversations.get(first);
  if (!written?.messages.every((message, index) => message === messages[index])) {
    written = { messages: [], buffer: Buffer.alloc(0), length: 0 };
    conversations.set(first, written);
  }
  let openCalls = written.messages.findLast((message) => message.role === "assistant")?.calls ?? [];
  let added = "";
  for (const message of messages.slice(written.messages.length)) {
    if (message.role === "assistant") openCalls = message.calls;
    added += `,${wellFormedJson(wireMessage(message, openCalls))}`;
  }
  const length = written.length + Buffer.byteLength(added);
  if (length > written.buffer.length) {
    const grown = Buffer.allocUnsafe(2 * length);
    written.buffer.copy(grown, 0, 0, written.length);
    written.buffer = grown;
  }
  written.buffer.write(added, written.length);
  written.length = length;
  for (const message of messages.slice(written.messages.length)) written.messages.push(message);
  return written.buffer.subarray(0, length);
}

function wireMessage(message: ModelMessage, openCalls: readonly ToolCall[]): JsonObject {
  const content = wireText(message);
  switch (message.role) {
    case "user":
      return { role: "user", content };
    case "assistant": {
      const { content: thinking, ...kept } = objectIn(message.opaque?.chat);
      const said = content ? [{ type: "text", text: content }] : [];
      return {
        role: "assistant",
        content: Array.isArray(thinking) ? [...thinking, ...said] : content || null,
        ...kept,
        tool_calls: message.calls.length > 0 ? message.calls.map(wireCall) : undefined,
      };
    }
    case "tool": {
      const call = openCalls.find(({ id }) => id === message.id);
      return { role: "tool", tool_call_id: call ? wireId(call) : message.id, content };
    }
  }
}

function wireCall(call: ToolCall): JsonObject {
  const kept = objectIn(call.opaque?.chat);
  return {
    ...kept,
    id: wireId(call),
    type: "function",
    function: { ...objectIn(kept.function), name: wireName(call.name), arguments: wellFormedJson(call.args) },
  };
}

function wireId(call: ToolCall): string {
  return textIn(objectIn(call.opaque?.chat).id) || call.id;
}
