import type { LanguageModelV3CallOptions, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { ConfigurationError } from "../base/errors.js";
import { callOptionsFor } from "./ai-sdk/call-options.js";
import { loadFiles } from "./ai-sdk/file-parts.js";
import type { AiSdkLanguageModel } from "./ai-sdk/language-model.js";
import { PartCollector } from "./ai-sdk/part-collector.js";
import { sdkError } from "./ai-sdk/sdk-error.js";
import { objectIn } from "./json.js";
import type { AnswerOptions, Model } from "./port.js";
import { silenceError } from "./provider-error.js";
import { defaultIdleTimeoutMs, type ModelSettings } from "./settings.js";

export type { AiSdkLanguageModel };

/** Our own `Model` as it is, or an AI SDK model behind that port, with the sampling, cache and timeout `settings`. */
export function toModel(model: Model | AiSdkLanguageModel, settings: ModelSettings = {}): Model {
  checkShape(model);
  if ("answer" in model) return model;

  const callOptions = callOptionsFor(model, settings);
  const idleTimeoutMs = settings.idleTimeoutMs ?? defaultIdleTimeoutMs;
  return {
    id: model.modelId,
    provider: model.provider?.split(".")[0],
    async answer(request, options) {
      const parts = await collect(model, await loadFiles(callOptions(request), request, model), idleTimeoutMs, options);
      return parts.finish(model.provider, request);
    },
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
  idleTimeoutMs: number,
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
    throw sdkError(error);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
  }
}
