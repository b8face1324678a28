import type { Prices, TokenUsage } from "./port.js";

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
