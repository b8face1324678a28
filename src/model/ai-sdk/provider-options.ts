// Each AI SDK provider has names of its own for the same options.
import type { SharedV3ProviderOptions } from "@ai-sdk/provider";
import { isObject } from "../../base/json.js";
import type { ModelOptions } from "../../spec/machine.js";
import type { JsonObject } from "../json.js";

/** The options as the provider called `name` spells them, under its key. */
export function spelledFor(name: string, { reasoningEffort: effort, parallelToolCalls }: ModelOptions): JsonObject {
  const level = effort === "none" ? undefined : effort === "minimal" ? "low" : effort;
  const oneCall = { disableParallelToolUse: parallelToolCalls === false || undefined };
  if (name.includes("anthropic")) {
    return { anthropic: { ...oneCall, effort: level, thinking: effort === "none" ? { type: "disabled" } : undefined } };
  }
  if (name.includes("bedrock")) {
    const reasoningConfig = effort && (level ? { maxReasoningEffort: level } : { type: "disabled" });
    return { anthropic: oneCall, bedrock: { reasoningConfig } };
  }
  if (name.startsWith("google")) {
    const thinkingLevel = effort === "max" ? "xhigh" : effort;
    return { google: { thinkingConfig: effort && (level ? { thinkingLevel } : { thinkingBudget: 0 }) } };
  }
  return { [keyOf(name)]: { reasoningEffort: effort, parallelToolCalls } };
}

export function keyOf(provider: string): string {
  return provider.replace(/\..*/, "");
}

/** Later ones outrank earlier ones, field by field. A field that is `undefined` says nothing. */
export function mergedOptions(...layers: (JsonObject | undefined)[]): SharedV3ProviderOptions {
  const merged: JsonObject = {};
  for (const [name, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    const earlier = Object.hasOwn(merged, name) && isObject(merged[name]) ? merged[name] : undefined;
    if (value !== undefined) merged[name] = isObject(value) ? mergedOptions(earlier, value) : value;
  }
  return merged as SharedV3ProviderOptions;
}
