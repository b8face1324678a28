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

/** Each part is serialised once, so a call costs one copy of the history's bytes and always repeats them exactly. */
export function requestBody(id: string, request: ModelRequest, settings: ModelSettings, dialect: Dialect): Buffer {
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
  const parts: Buffer[] = [Buffer.from(options.slice(0, -1))];
  if (request.tools.length > 0) parts.push(toolsBytes(request.tools));
  parts.push(systemBytes(request.system, marker));

  let openCalls: readonly ToolCall[] = [];
  for (const message of request.messages) {
    if (message.role === "assistant") openCalls = message.calls;
    parts.push(messageBytes(message, openCalls));
  }
  parts.push(ending);
  return Buffer.concat(parts);
}

const toolsBytes = oncePerObject((tools: readonly ToolSpec[]) => {
  const functions = tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name: wireName(name), description, parameters: portableSchema(parameters) },
  }));
  return Buffer.from(`,"tools":${wellFormedJson(functions)}`);
});

const systemVariants = oncePerObject((_system: ModelRequest["system"]) => new Map<string, Buffer>());

function systemBytes(system: ModelRequest["system"], marker: CacheControl | undefined): Buffer {
  const variants = systemVariants(system);
  const variant = marker ? `marked ${marker.ttl}` : "plain";
  let bytes = variants.get(variant);
  if (!bytes) {
    const content = marker ? markedParts(system, marker) : systemText(system);
    bytes = Buffer.from(`,"messages":[${wellFormedJson({ role: "system", content })}`);
    variants.set(variant, bytes);
  }
  return bytes;
}

function markedParts({ stable, state }: ModelRequest["system"], marker: CacheControl): JsonObject[] {
  const marked = { type: "text", text: stable, cache_control: marker };
  return state ? [marked, { type: "text", text: `\n\n${state}` }] : [marked];
}

const messageBytes = oncePerObject((message: ModelMessage, openCalls: readonly ToolCall[]) =>
  Buffer.from(`,${wellFormedJson(wireMessage(message, openCalls))}`),
);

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
