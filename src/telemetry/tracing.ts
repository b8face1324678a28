import type { ModelCall, StartTrace } from "../runtime/trace.js";
import type { Environment } from "../workspace/config.js";

export interface TelemetryOptions {
  /** Puts prompts, answers, tool arguments and results, and the text of errors on spans. Default: `false`. */
  captureContent?: boolean;
}

/** Where every 1.x copy of `@opentelemetry/api` keeps what has been registered. Reading it spares loading the API. */
const REGISTRY: unique symbol = Symbol.for("opentelemetry.js.api.1");
type Provider = { forceFlush?(): Promise<void> };
const globals = globalThis as { [REGISTRY]?: { trace?: { getDelegate?(): Provider }; metrics?: Provider } };

let modelMetrics: Promise<typeof import("./model-metrics.js")> | undefined;

/** Traces each turn that starts while a tracer provider is registered. */
export function tracing(options: TelemetryOptions | undefined, env: Environment): StartTrace {
  const asked =
    options?.captureContent ?? env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT?.toLowerCase() === "true";
  return (turn) =>
    globals[REGISTRY]?.trace === undefined
      ? undefined
      : import("./turn-spans.js").then(({ TurnSpans }) => new TurnSpans(turn, asked === true));
}

/** Does nothing unless a meter provider is registered. */
export function recordModelCall(call: ModelCall): void {
  if (globals[REGISTRY]?.metrics === undefined) return;
  modelMetrics ??= import("./model-metrics.js");
  modelMetrics.then((loaded) => loaded.recordModelCall(call)).catch(() => {});
}

/** A command exits straight after it closes, with its spans still in a batch. The SDK reports its own export faults. */
export async function flushTelemetry(): Promise<void> {
  await modelMetrics;
  const { trace, metrics } = globals[REGISTRY] ?? {};
  await Promise.allSettled([trace?.getDelegate?.().forceFlush?.(), metrics?.forceFlush?.()]);
}
