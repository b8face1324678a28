import { isObject } from "../base/json.js";
import type { Prices, TokenUsage } from "./port.js";

/** One price for every model, or one for each model id, with `default` for the rest. */
export type Pricing = Prices | Record<string, Prices>;

export function isPricing(pricing: object): pricing is Pricing {
  const isPrices = (prices: unknown): boolean =>
    isObject(prices) &&
    [prices.input, prices.output, prices.cacheRead ?? 0, prices.cacheWrite ?? 0].every(
      (price) => typeof price === "number" && price >= 0,
    );
  return isPrices(pricing) || (Object.values(pricing).length > 0 && Object.values(pricing).every(isPrices));
}

/** Gives a model's prices. An id that is not listed is tried without its provider. Nothing when there are none at all. */
export function priceList(
  pricing: Pricing | undefined,
  otherwise: Prices | undefined,
): ((modelId: string) => Prices | undefined) | undefined {
  if (!pricing) return otherwise && (() => otherwise);
  const byId = new Map<string, Prices>(
    typeof pricing.input === "number" ? [["default", pricing as Prices]] : Object.entries(pricing),
  );
  return (id) => byId.get(id) ?? byId.get(id.replace(/^[^/]+\//, "")) ?? byId.get("default") ?? otherwise;
}

/** In US dollars. */
export function costOf(usage: TokenUsage, prices: Prices): number {
  const uncachedTokens = Math.max(0, usage.inputTokens - usage.cacheReadTokens - usage.cacheCreationTokens);
  const millionths =
    uncachedTokens * prices.input +
    usage.cacheReadTokens * (prices.cacheRead ?? prices.input) +
    usage.cacheCreationTokens * (prices.cacheWrite ?? prices.input) +
    usage.outputTokens * prices.output;
  return millionths / 1_000_000;
}
