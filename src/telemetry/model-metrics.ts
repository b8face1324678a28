// Requests to models as OpenTelemetry's GenAI client metrics.
import { metrics } from "@opentelemetry/api";
import type { ModelCall } from "../runtime/trace.js";

const series = (length: number, first: number, factor: number): number[] =>
  Array.from({ length }, (_, index) => first * factor ** index);

const DURATION = {
  description: "GenAI operation duration.",
  unit: "s",
  advice: { explicitBucketBoundaries: series(14, 0.01, 2) },
};
const TOKENS = {
  description: "Number of input and output tokens used.",
  unit: "{token}",
  advice: { explicitBucketBoundaries: series(14, 1, 4) },
};

/** The instruments are asked for each time, since the provider may have been replaced. */
export function recordModelCall({ workflow, model, ms, usage, fault }: ModelCall): void {
  const meter = metrics.getMeter("archmax-runtime");
  const attributes = {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": model.provider ?? "custom",
    "gen_ai.request.model": model.id,
    "gen_ai.workflow.name": workflow,
    ...(fault && { "error.type": fault }),
  };
  meter.createHistogram("gen_ai.client.operation.duration", DURATION).record(ms / 1_000, attributes);
  if (!usage) return;
  const tokens = meter.createHistogram("gen_ai.client.token.usage", TOKENS);
  tokens.record(usage.inputTokens, { ...attributes, "gen_ai.token.type": "input" });
  tokens.record(usage.outputTokens, { ...attributes, "gen_ai.token.type": "output" });
}
