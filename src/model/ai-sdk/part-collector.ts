import type {
  LanguageModelV3ReasoningPart,
  LanguageModelV3StreamPart,
  LanguageModelV3ToolCall,
  LanguageModelV3Usage,
  SharedV3ProviderMetadata,
} from "@ai-sdk/provider";
import type { ModelAnswer, ModelRequest, TokenUsage } from "../port.js";
import { providerError, unfinishedError } from "../provider-error.js";
import { realName } from "../tool-aliases.js";
import { readArguments } from "../tool-arguments.js";
import type { Kept } from "./call-options.js";

type Metadata = SharedV3ProviderMetadata | undefined;

/** The parts that v4 adds to a stream and takes back in a prompt. */
type V4Content = { providerMetadata?: Metadata } & (
  | { type: "custom"; kind: string }
  | { type: "reasoning-file"; mediaType: string; data: { type: "data"; data: Uint8Array | string } | { type: "url" } }
);

/** Puts the parts of an AI SDK stream together. Parts that the runtime has no use for are passed over. */
export class PartCollector {
  /** What the package has left out of the request, or changed. */
  readonly unsupported: string[] = [];
  readonly #reasoning: LanguageModelV3ReasoningPart[] = [];
  readonly #openReasoning = new Map<string, LanguageModelV3ReasoningPart>();
  readonly #calls: LanguageModelV3ToolCall[] = [];
  /** The tool of each call that was begun, by id. One whose arguments are cut may never get its `tool-call` part. */
  readonly #openCalls = new Map<string, string>();
  #text = "";
  #textMetadata: Metadata;
  #finish: Extract<LanguageModelV3StreamPart, { type: "finish" }> | undefined;

  /** Throws what an error part holds. */
  add(part: LanguageModelV3StreamPart | V4Content): void {
    switch (part.type) {
      case "stream-start":
        for (const warning of part.warnings) if (warning.type === "unsupported") this.unsupported.push(warning.feature);
        break;
      case "text-start":
      case "text-delta":
      case "text-end":
        if (part.type === "text-delta") this.#text += part.delta;
        this.#textMetadata = merged(this.#textMetadata, part.providerMetadata);
        break;
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const block = this.#reasoningBlock(part.id);
        if (part.type === "reasoning-delta") block.text += part.delta;
        if (part.type === "reasoning-end") this.#openReasoning.delete(part.id);
        block.providerOptions = merged(block.providerOptions, part.providerMetadata);
        break;
      }
      case "custom":
      case "reasoning-file":
        this.#keep(part);
        break;
      case "tool-input-start":
        if (!part.providerExecuted) this.#openCalls.set(part.id, part.toolName);
        break;
      case "tool-call":
        this.#openCalls.delete(part.toolCallId);
        if (!part.providerExecuted) this.#calls.push(part);
        break;
      case "finish":
        this.#finish = part;
        break;
      case "error":
        throw part.error;
    }
  }

  finish(provider: string, request: ModelRequest): ModelAnswer {
    if (!this.#finish) throw unfinishedError();
    const { unified, raw } = this.#finish.finishReason;
    // Providers close a cut stream with a finish part of their own making, which has no reason from the model.
    if (unified === "other" && !raw) throw unfinishedError();
    if (["error", "interrupted"].includes(unified))
      throw providerError({ body: `the answer ended with '${raw ?? unified}'` });

    const kept = { reasoning: this.#reasoning.length > 0 ? this.#reasoning : undefined, metadata: this.#textMetadata };
    const referring = JSON.stringify([kept, this.#calls.map((call) => call.providerMetadata)]);
    const keptIds = new Set<string>();
    const calls: ModelAnswer["calls"] = this.#calls.map(({ toolCallId, toolName, input, providerMetadata }) => {
      const keepsId =
        toolCallId !== "" && !keptIds.has(toolCallId) && referring.includes(`:${JSON.stringify(toolCallId)}`);
      keptIds.add(toolCallId);
      const opaque = opaqueOf(provider, { metadata: providerMetadata, id: keepsId ? toolCallId : undefined });
      return { name: realName(toolName, request), ...readArguments(input), ...opaque };
    });
    for (const toolName of this.#openCalls.values()) {
      calls.push({ name: realName(toolName, request), args: {}, malformed: "The arguments were cut off." });
    }

    const usage = usageOf(this.#finish.usage);
    const cut = unified === "length" || unified === "content-filter";
    return { text: this.#text, calls, ...(cut && { cut }), ...opaqueOf(provider, kept), ...(usage && { usage }) };
  }

  /** What is kept must be JSON, so bytes become base64 and a file that is only a link is passed over. */
  #keep({ providerMetadata: providerOptions, ...part }: V4Content): void {
    if (part.type === "reasoning-file") {
      if (part.data.type !== "data") return;
      const { data } = part.data;
      part.data = { type: "data", data: typeof data === "string" ? data : Buffer.from(data).toString("base64") };
    }
    // The prompt is typed as v3's, and only a v4 model is ever given these.
    this.#reasoning.push({ ...part, providerOptions } as unknown as LanguageModelV3ReasoningPart);
  }

  #reasoningBlock(id: string): LanguageModelV3ReasoningPart {
    let block = this.#openReasoning.get(id);
    if (!block) {
      block = { type: "reasoning", text: "" };
      this.#openReasoning.set(id, block);
      this.#reasoning.push(block);
    }
    return block;
  }
}

function merged(earlier: Metadata, later: Metadata): Metadata {
  if (!earlier || !later) return later ?? earlier;
  const entries = Object.entries(later).map(([provider, fields]) => [provider, { ...earlier[provider], ...fields }]);
  return { ...earlier, ...Object.fromEntries(entries) };
}

function opaqueOf(provider: string, kept: Omit<Kept, "provider">): Pick<ModelAnswer, "opaque"> {
  return Object.values(kept).some(Boolean) ? { opaque: { aiSdk: { provider, ...kept } } } : {};
}

function usageOf({ inputTokens: input, outputTokens: output }: LanguageModelV3Usage): TokenUsage | undefined {
  if (!input.total && !output.total) return undefined;
  return {
    inputTokens: input.total ?? 0,
    outputTokens: output.total ?? 0,
    cacheReadTokens: input.cacheRead ?? 0,
    cacheCreationTokens: input.cacheWrite ?? 0,
  };
}
