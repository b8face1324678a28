import { type JsonObject, objectIn } from "../json.js";
import type { TokenUsage } from "../port.js";

/** Reports are running totals, however often they come, so the largest count of each kind stands. */
export function readUsage(report: JsonObject, earlier: TokenUsage | undefined): TokenUsage | undefined {
  const details = objectIn(report.prompt_tokens_details ?? report.input_tokens_details);
  const read = largest(
    details.cached_tokens,
    report.cached_tokens,
    report.prompt_cache_hit_tokens,
    report.cache_read_input_tokens,
  );
  const written = largest(
    details.cache_write_tokens,
    details.cache_creation_tokens,
    details.cache_creation_input_tokens,
    report.cache_creation_input_tokens,
  );
  const prompt = largest(report.prompt_tokens, report.input_tokens);
  // Anthropic counts cached tokens beside the input, not in it, and some gateways pass its counts on as they are.
  const anthropicCounts = report.prompt_tokens === undefined && report.cache_read_input_tokens !== undefined;
  const input = anthropicCounts || prompt < read + written ? prompt + read + written : prompt;
  // Gemini and xAI leave reasoning, which is charged as output, out of every count but the total.
  const rest = prompt > 0 && report.cache_read_input_tokens === undefined ? largest(report.total_tokens) - input : 0;

  const usage = {
    inputTokens: largest(input, earlier?.inputTokens),
    outputTokens: largest(report.completion_tokens, report.output_tokens, rest, earlier?.outputTokens),
    cacheReadTokens: largest(read, earlier?.cacheReadTokens),
    cacheCreationTokens: largest(written, earlier?.cacheCreationTokens),
  };
  // No call is free: a server that reports only zeros has not counted.
  return usage.inputTokens + usage.outputTokens > 0 ? usage : undefined;
}

function largest(...counts: unknown[]): number {
  let most = 0;
  for (const count of counts) if (Number(count) > most && Number.isSafeInteger(Number(count))) most = Number(count);
  return most;
}
