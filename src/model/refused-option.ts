import { isObject } from "../base/json.js";
import { ModelError } from "./errors.js";
import type { ModelRequest } from "./port.js";

/** By how providers spell it, each option that a user sets. */
const OPTIONS: [RegExp, string][] = [
  [/effort|thinking.?(level|budget|config)/i, "modelOptions.reasoningEffort"],
  [/temperature/i, "modelOptions.temperature or ARCHMAX_TEMPERATURE"],
  [/max.?(output.?|completion.?)?tokens/i, "modelOptions.maxTokens or ARCHMAX_MAX_TOKENS"],
  [/parallel.?tool/i, "modelOptions.parallelToolCalls"],
];

/** The refusal, with where to change the option that it names, if it names one. */
export function withOptionRemedy(error: ModelError, { sampling }: ModelRequest): ModelError {
  const words = new Set(error.message.split(/[^\w-]+/));
  const named =
    /provider options/.test(error.message) || fieldsOf(sampling?.providerOptions).some((name) => words.has(name));
  const option = named ? "modelOptions.providerOptions" : OPTIONS.find(([name]) => name.test(error.message))?.[1];
  if (option === undefined) return error;
  return new ModelError("refused", `${error.message.replace(/\.?$/, ".")} Change or remove ${option}.`, {
    cause: error,
  });
}

/** What to say when a provider's package has left `feature` out of a request, if that is an option that users set. */
export function ignoredOptionWarning(modelId: string, feature: string): string | undefined {
  const option = OPTIONS.find(([name]) => name.test(feature))?.[1];
  return option && `The model '${modelId}' does not take ${option} as it is set. Change or remove it.`;
}

function fieldsOf(options: unknown): string[] {
  return isObject(options) ? Object.entries(options).flatMap(([name, value]) => [name, ...fieldsOf(value)]) : [];
}
