import type { Capabilities } from "../capabilities.js";
import { type JsonObject, objectIn, textIn, wellFormedJson } from "../json.js";
import type { ModelFile, ModelMessage, ModelRequest, ToolCall, ToolSpec } from "../port.js";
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
import { fileName, isPdf } from "../shown-files.js";
import { strictTurns } from "../strict-turns.js";
import { wireName } from "../tool-aliases.js";

const ending = Buffer.from("]}");

/**
 * The body in parts, each serialised once, so that a call costs only its new messages and repeats the rest exactly.
 * A file stands where its base64 belongs.
 */
export function requestBody(
  id: string,
  request: ModelRequest,
  settings: ModelSettings,
  capabilities: Capabilities,
): (Buffer | ModelFile)[] {
  const { sampling = {}, tools, asker } = request;
  const marker = cacheControl(id, request, settings);
  const stream = settings.streaming !== false;
  const parallelCalls = capabilities.parallelToolCalls && sampling.parallelToolCalls;
  const options = wellFormedJson({
    model: id,
    temperature: sampling.temperature ?? settings.temperature,
    [capabilities.limitField]: sampling.maxTokens ?? settings.maxTokens,
    reasoning_effort: sampling.reasoningEffort,
    ...(tools.length > 0 && {
      parallel_tool_calls: parallelCalls,
      tool_choice: asker.purpose === "reply" && capabilities.toolChoiceNone ? "none" : undefined,
    }),
    stream,
    stream_options: stream && capabilities.streamOptions ? { include_usage: true } : undefined,
    cache_control: capabilities.automaticCache && isContinued(request) ? marker : undefined,
    ...sampling.providerOptions,
  });
  const conversation = conversationParts(strictTurns(request.messages, parallelCalls === false));
  return [openingBytes(options, request, marker), ...conversation, ending];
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
  /** Where each file's base64 belongs. It is left out, so that an idle session does not hold it in memory. */
  gaps: { at: number; file: ModelFile }[];
}

/** By first message. */
const conversations = new WeakMap<object, Conversation>();

function conversationParts(messages: readonly ModelMessage[]): (Buffer | ModelFile)[] {
  const [first = {}] = messages;
  let written = conversations.get(first);
  if (!written?.messages.every((message, index) => message === messages[index])) {
    written = { messages: [], buffer: Buffer.alloc(0), length: 0, gaps: [] };
    conversations.set(first, written);
  }
  let openCalls = written.messages.findLast((message) => message.role === "assistant")?.calls ?? [];
  for (const message of messages.slice(written.messages.length)) {
    if (message.role === "assistant") openCalls = message.calls;
    if (message.role === "user" && message.files?.length) appendWithFiles(written, wireText(message), message.files);
    else append(written, `,${wellFormedJson(wireMessage(message, openCalls))}`);
    written.messages.push(message);
  }

  const { buffer, length, gaps } = written;
  const parts = gaps.flatMap(({ at, file }, index) => [buffer.subarray(gaps[index - 1]?.at ?? 0, at), file]);
  return [...parts, buffer.subarray(gaps.at(-1)?.at ?? 0, length)];
}

function append(written: Conversation, json: string): void {
  const length = written.length + Buffer.byteLength(json);
  if (length > written.buffer.length) {
    const grown = Buffer.allocUnsafe(2 * length);
    written.buffer.copy(grown, 0, 0, written.length);
    written.buffer = grown;
  }
  written.buffer.write(json, written.length);
  written.length = length;
}

function appendWithFiles(written: Conversation, text: string, files: readonly ModelFile[]): void {
  const closing = '"}}';
  append(written, `,{"role":"user","content":[${wellFormedJson({ type: "text", text })}`);
  for (const file of files) {
    const url = `data:${file.mediaType};base64,`;
    const part = isPdf(file)
      ? { type: "file", file: { filename: fileName(file), file_data: url } }
      : { type: "image_url", image_url: { url } };
    append(written, `,${wellFormedJson(part).slice(0, -closing.length)}`);
    written.gaps.push({ at: written.length, file });
    append(written, closing);
  }
  append(written, "]}");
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
