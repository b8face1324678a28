import type { StartTrace } from "../runtime/trace.js";
import type { Environment } from "../workspace/config.js";

export interface TelemetryOptions {
  /** Puts prompts, answers, tool arguments and results, and the text of errors on spans. Default: `false`. */
  captureContent?: boolean;
}

/** Where every 1.x copy of `@opentelemetry/api` keeps what has been registered. Reading it spares loading the API. */
const REGISTRY: unique symbol = Symbol.for("opentelemetry.js.api.1");
const globals = globalThis as { [REGISTRY]?: { trace?: { getDelegate?(): { forceFlush?(): Promise<void> } } } };

/** Traces each turn that starts while a tracer provider is registered. */
export function tracing(options: TelemetryOptions | undefined, env: Environment): StartTrace {
  const asked =
    options?.captureContent ?? env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT?.toLowerCase() === "true";
  return (turn) =>
    globals[REGISTRY]?.trace === undefined
      ? undefined
      : import("./turn-spans.js").then(({ TurnSpans }) => new TurnSpans(turn, asked === true));
}

/** A command exits straight after it closes, with its spans still in a batch. The SDK reports its own export faults. */
export async function flushSpans(): Promise<void> {
  await Promise.allSettled([globals[REGISTRY]?.trace?.getDelegate?.().forceFlush?.()]);
}
