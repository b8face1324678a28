import type { LanguageModelV3CallOptions, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { ConfigurationError } from "../base/errors.js";
import { callOptionsFor } from "./ai-sdk/call-options.js";
import { loadFiles } from "./ai-sdk/file-parts.js";
import type { AiSdkLanguageModel } from "./ai-sdk/language-model.js";
import { layoutOf } from "./ai-sdk/layout.js";
import { PartCollector } from "./ai-sdk/part-collector.js";
import { keyOf } from "./ai-sdk/provider-options.js";
import { sdkError } from "./ai-sdk/sdk-error.js";
import { likelyCapabilities, selfCorrecting } from "./capabilities.js";
import { objectIn } from "./json.js";
import type { AnswerOptions, Model } from "./port.js";
import { silenceError } from "./provider-error.js";
import { askWithSoundReasoning } from "./reasoning.js";
import { ignoredOptionWarning } from "./refused-option.js";
import { defaultIdleTimeoutMs, type ModelSettings } from "./settings.js";

export type { AiSdkLanguageModel };

/** Our own `Model` as it is, or an AI SDK model behind that port, with the sampling, cache and timeout `settings`. */
export function toModel(model: Model | AiSdkLanguageModel, settings: ModelSettings = {}): Model {
  checkShape(model);
  if ("answer" in model) return model;

  const callOptions = callOptionsFor(model, settings);
  const { modelId, provider = "" } = model;
  const warned = new Set<string>();
  return {
    id: modelId,
    provider: keyOf(provider),
    answer: selfCorrecting(likelyCapabilities(provider, modelId), {
      ask(capabilities, request, options) {
        const layout = layoutOf(request, capabilities);
        const opening = [layout.tools, layout.deferred, layout.system];
        const prefix = {
          model: `${provider} ${modelId}`,
          opening,
          messages: layout.messages,
          inserted: layout.changes,
        };
        return askWithSoundReasoning(prefix, async (messages) => {
          const sent = await loadFiles(callOptions(request, { ...layout, messages }, capabilities), request, model);
          const parts = await collect(model, sent, settings, options);
          for (const feature of parts.unsupported) {
            const warning = !warned.has(feature) && ignoredOptionWarning(modelId, feature);
            warned.add(feature);
            if (warning) options.onWarning?.(warning);
          }
          return parts.finish(provider, request);
        });
      },
      fingerprint: (capabilities, request) =>
        JSON.stringify(callOptions(request, layoutOf(request, capabilities), capabilities)),
    }),
  };
}

/** A config file is not type-checked, so anything may arrive here. */
function checkShape(model: unknown): void {
  const { answer, doStream, specificationVersion: version } = objectIn(model);
  if (typeof answer === "function") return;
  if (typeof doStream !== "function") {
    throw new ConfigurationError(
      "The model is not an AI SDK language model. Pass what a provider returns for a model id, or set ARCHMAX_MODEL.",
    );
  }
  if (version !== "v3" && version !== "v4") {
    throw new ConfigurationError(
      `The model follows AI SDK specification ${String(version)}. Use a provider package for v3 or v4 (AI SDK 6 or 7).`,
    );
  }
}

/** Settles on an abort or on silence even if the provider ignores its signal. */
async function collect(
  model: AiSdkLanguageModel,
  callOptions: LanguageModelV3CallOptions,
  { idleTimeoutMs = defaultIdleTimeoutMs, apiKey }: ModelSettings,
  { signal, onText }: AnswerOptions,
): Promise<PartCollector> {
  signal.throwIfAborted();
  const call = new AbortController();
  const stop = () => call.abort(signal.reason);
  const stopped = new Promise<never>((_, reject) => {
    call.signal.addEventListener("abort", () => reject(call.signal.reason));
  });
  const timer = setTimeout(() => call.abort(silenceError(idleTimeoutMs)), idleTimeoutMs);
  signal.addEventListener("abort", stop);

  async function read(): Promise<PartCollector> {
    const { stream } = await model.doStream({ ...callOptions, abortSignal: call.signal } as never);
    const parts = new PartCollector();
    for await (const part of stream as AsyncIterable<LanguageModelV3StreamPart | { type: "ping" }>) {
      call.signal.throwIfAborted();
      if (part.type === "ping") continue;
      timer.refresh();
      parts.add(part);
      if (part.type === "text-delta" && part.delta !== "") onText?.(part.delta);
    }
    return parts;
  }

  try {
    return await Promise.race([read(), stopped]);
  } catch (error) {
    call.abort(error);
    signal.throwIfAborted();
    throw sdkError(error, apiKey);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
  }
}
