import type {
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3ReasoningPart,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import { isObject } from "../../base/json.js";
import type { Capabilities } from "../capabilities.js";
import { wellFormedJson } from "../json.js";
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
import type { Change, Layout } from "./layout.js";
import { keyOf, mergedOptions, spelledFor } from "./provider-options.js";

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

type MakeOptions = (request: ModelRequest, layout: Layout, capabilities: Capabilities) => LanguageModelV3CallOptions;

/** Makes the options of `doStream`. The parts used here are the same in specifications v3 and v4. */
export function callOptionsFor({ provider, modelId }: AiSdkLanguageModel, settings: ModelSettings): MakeOptions {
  const convert = oncePerObject((message: ModelMessage, asking: ModelMessage | undefined) =>
    promptMessage(message, asking, provider),
  );
  const isResponses = /^(openai|azure)\.responses$/.test(provider);

  function conversation({ messages, changes }: Layout): LanguageModelV3Message[] {
    const prompt: LanguageModelV3Message[] = [];
    let asking: ModelMessage | undefined;
    for (let index = 0; index <= messages.length; index++) {
      const [change, message] = [changes.get(index), messages[index]];
      if (change) prompt.push(changeMessage(change));
      if (message?.role === "assistant") asking = message;
      if (message) append(prompt, convert(message, asking));
    }
    return prompt;
  }

  return (request, layout, capabilities) => {
    const { sampling = {} } = request;
    const { tools, allowed } = layout;
    const marker = /anthropic|bedrock/.test(provider) ? cacheControl(modelId, request, settings) : undefined;
    // Only Anthropic's own API is known to take a marker on the request.
    const cachesAll = marker && provider.startsWith("anthropic") && capabilities.automaticCache && isContinued(request);
    const allowedTools = allowed?.length ? { toolNames: allowed.map(wireName), mode: "auto" } : undefined;
    const parallelToolCalls =
      tools.length === 0 ? undefined : capabilities.parallelToolCalls && sampling.parallelToolCalls;
    return {
      prompt: [...systemMessages(layout.system, marker), ...conversation(layout)],
      temperature: sampling.temperature ?? settings.temperature,
      maxOutputTokens: sampling.maxTokens ?? settings.maxTokens,
      ...(tools.length > 0 && {
        tools: declaredTools(layout, isResponses),
        toolChoice: { type: allowed?.length === 0 ? "none" : "auto" },
      }),
      providerOptions: mergedOptions(
        cachesAll ? { anthropic: { cacheControl: marker } } : undefined,
        // What OpenAI stores expires, and a session may be parked for longer.
        isResponses ? { [keyOf(provider)]: { store: false, allowedTools } } : undefined,
        spelledFor(provider, { ...sampling, parallelToolCalls }),
        sampling.providerOptions,
      ),
    };
  };
}

/** Gemini wants all the answers to one message's calls in one message, and some chat templates want roles to alternate. */
function append(prompt: LanguageModelV3Message[], message: LanguageModelV3Message): void {
  const last = prompt.at(-1);
  const joins = last?.role === message.role && (message.role === "tool" || message.role === "user");
  if (joins) prompt[prompt.length - 1] = joinedTo(last)(message);
  else prompt.push(message);
}

/** The same two give the same object, so that a message is prepared for the wire only once. */
const joinedTo = oncePerObject((first: LanguageModelV3Message) =>
  oncePerObject(
    (second: LanguageModelV3Message) =>
      ({ role: first.role, content: [...first.content, ...second.content] }) as LanguageModelV3Message,
  ),
);

const functionTool = oncePerObject(
  ({ name, description, parameters }: ToolSpec): LanguageModelV3FunctionTool => ({
    type: "function",
    name: wireName(name),
    description: description.toWellFormed(),
    inputSchema: wellFormed(portableSchema(parameters)),
  }),
);

/** Unless it is told otherwise, the Responses API makes a schema strict, and so every optional argument required. */
function declaredTools({ tools, deferred }: Layout, isResponses: boolean): LanguageModelV3FunctionTool[] {
  return tools.map((tool) => ({
    ...functionTool(tool),
    ...(isResponses && { strict: false }),
    ...(deferred.includes(tool.name) && { providerOptions: { anthropic: { deferLoading: true } } }),
  }));
}

function changeMessage({ text, added, removed }: Change): LanguageModelV3Message {
  const toolChanges = [
    ...removed.map((name) => ({ type: "tool_removal", toolName: wireName(name) })),
    ...added.map((name) => ({ type: "tool_addition", toolName: wireName(name) })),
  ];
  const providerOptions = toolChanges.length > 0 ? { anthropic: { toolChanges } } : undefined;
  return { role: "system", content: text.toWellFormed(), providerOptions };
}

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
