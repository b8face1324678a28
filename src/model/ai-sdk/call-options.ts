import type {
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3ReasoningPart,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import { isObject, wellFormedJson } from "../json.js";
import type { ModelMessage, ModelRequest, Opaque, ToolSpec } from "../port.js";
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
import { withFiles } from "./file-parts.js";
import type { AiSdkLanguageModel } from "./language-model.js";

/** What an answer or a call keeps under `opaque.aiSdk`. No other provider is sent it. */
export interface Kept {
  provider: string;
  /** In order, with the parts that only v4 has: a provider's own blocks, and files made while reasoning. */
  reasoning?: LanguageModelV3ReasoningPart[];
  /** Of the answer's text, or of the call. */
  metadata?: SharedV3ProviderOptions;
  /** The provider's id for the call, when metadata refers to it. */
  id?: string;
}

/** Makes the options of `doStream`. The parts used here are the same in specifications v3 and v4. */
export function callOptionsFor(
  { provider, modelId }: AiSdkLanguageModel,
  settings: ModelSettings,
): (request: ModelRequest) => LanguageModelV3CallOptions {
  const convert = oncePerObject((message: ModelMessage, asking: ModelMessage | undefined) =>
    promptMessage(message, asking, provider),
  );

  return (request) => {
    const marker = /anthropic|bedrock/.test(provider) ? cacheControl(modelId, request, settings) : undefined;
    const prompt = systemMessages(request.system, marker);
    let asking: ModelMessage | undefined;
    for (const message of request.messages) {
      if (message.role === "assistant") asking = message;
      const converted = convert(message, asking);
      const previous = prompt.at(-1);
      // Gemini wants all the answers to one message's calls in one message.
      if (converted.role === "tool" && previous?.role === "tool") {
        prompt[prompt.length - 1] = { role: "tool", content: [...previous.content, ...converted.content] };
      } else prompt.push(converted);
    }
    return {
      prompt,
      temperature: request.sampling?.temperature ?? settings.temperature,
      maxOutputTokens: request.sampling?.maxTokens ?? settings.maxTokens,
      ...(request.tools.length > 0 && { tools: functionTools(request.tools), toolChoice: { type: "auto" } }),
      // Only Anthropic's own API is known to take a marker on the request.
      ...(marker &&
        provider.startsWith("anthropic") &&
        isContinued(request) && { providerOptions: { anthropic: { cacheControl: { ...marker } } } }),
    };
  };
}

const functionTools = oncePerObject((tools: readonly ToolSpec[]): LanguageModelV3FunctionTool[] =>
  tools.map(({ name, description, parameters }) => ({
    type: "function",
    name: wireName(name),
    description: description.toWellFormed(),
    inputSchema: wellFormed(portableSchema(parameters)),
  })),
);

function systemMessages(system: ModelRequest["system"], marker: CacheControl | undefined): LanguageModelV3Message[] {
  if (!marker) return [{ role: "system", content: systemText(system).toWellFormed() }];
  const ttl = marker.ttl ? { ttl: marker.ttl } : {};
  const providerOptions = {
    anthropic: { cacheControl: { type: marker.type, ...ttl } },
    bedrock: { cachePoint: { type: "default", ...ttl } },
  };
  // A marker can only follow a whole message. These providers join leading system messages into one.
  const stable = { role: "system", content: system.stable.toWellFormed(), providerOptions } as const;
  return system.state ? [stable, { role: "system", content: `\n\n${system.state.toWellFormed()}` }] : [stable];
}

function promptMessage(
  message: ModelMessage,
  asking: ModelMessage | undefined,
  provider: string,
): LanguageModelV3Message {
  const text = wireText(message);
  if (message.role === "user") return { role: "user", content: [withFiles({ type: "text", text }, message.files)] };

  if (message.role === "tool") {
    const call = asking?.role === "assistant" ? asking.calls.find(({ id }) => id === message.id) : undefined;
    const toolCallId = keptIn(call?.opaque, provider)?.id ?? message.id;
    const output = { type: "text", value: text } as const;
    const result = { type: "tool-result", toolCallId, toolName: wireName(message.tool), output } as const;
    return { role: "tool", content: [withFiles(result, message.files)] };
  }

  const kept = keptIn(message.opaque, provider);
  const said = text ? [{ type: "text", text, providerOptions: kept?.metadata } as const] : [];
  const calls = message.calls.map(({ id, name, args, opaque }) => {
    const { id: toolCallId = id, metadata: providerOptions } = keptIn(opaque, provider) ?? {};
    return {
      type: "tool-call",
      toolCallId,
      toolName: wireName(name),
      input: wellFormed(args),
      providerOptions,
    } as const;
  });
  return { role: "assistant", content: [...(kept?.reasoning ?? []), ...said, ...calls] };
}

function keptIn(opaque: Opaque | undefined, provider: string): Partial<Kept> | undefined {
  const kept = opaque?.aiSdk;
  return isObject(kept) && kept.provider === provider ? kept : undefined;
}

function wellFormed<Json>(value: Json): Json {
  return JSON.parse(wellFormedJson(value));
}
