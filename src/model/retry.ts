import { setTimeout as sleep } from "node:timers/promises";
import { uptimeMs } from "../base/uptime.js";
import { askModel } from "./ask.js";
import { ModelError } from "./errors.js";
import type { AnswerOptions, Model, ModelAnswer, ModelRequest } from "./port.js";
import { withOptionRemedy } from "./refused-option.js";

/** Makes one request when it sees fit. */
export type Attempt = (model: Model, request: () => Promise<ModelAnswer>, signal: AbortSignal) => Promise<ModelAnswer>;

interface RetryOptions extends AnswerOptions {
  attempt?: Attempt;
  /** For each model. */
  attempts?: number;
  /** Called before each wait. Text that the failed attempt gave to `onText` is void. */
  onRetry?: (info: { model: string; reason: string; delayMs: number }) => void;
  onFallback?: (info: { from: string; to: string; reason: string }) => void;
}

const attemptsPerModel = 5;
const firstBackoffMs = 500;
const longestRetryAfterMs = 60_000;
/** An endpoint that has never accepted a connection is most likely misconfigured, and someone is waiting to hear so. */
const unreachablePatienceMs = 2000;

/**
 * Asks each model in turn until one answers, moving on when a model's retries are spent. An overflow or a refusal
 * ends it at once. Rejects with the last `ModelError`, whose fault is `unreachable` only if every attempt's was.
 */
export async function answerWithRetries(
  models: readonly Model[],
  request: ModelRequest,
  options: RetryOptions,
): Promise<{ answer: ModelAnswer; model: string }> {
  const [model, ...fallbacks] = models;
  if (!model) throw new TypeError("At least one model is needed.");

  const result = await retrying(model, request, options);
  if (!(result instanceof ModelError)) return { answer: result, model: model.id };
  if (!fallbacks[0]) throw result;

  options.onFallback?.({ from: model.id, to: fallbacks[0].id, reason: result.message });
  return answerWithRetries(fallbacks, request, options).catch((error: unknown) => {
    throw error instanceof ModelError && result.fault !== "unreachable" ? onceReached(error) : error;
  });
}

/** The answer, or the last error once this model's retries are spent. What no other model would mend is thrown. */
async function retrying(model: Model, request: ModelRequest, options: RetryOptions): Promise<ModelAnswer | ModelError> {
  const { signal, onText, onWarning } = options;
  const ask = (): Promise<ModelAnswer> => askModel(model, request, { signal, onText, onWarning });
  const startedAt = uptimeMs();
  let reached = false;

  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    try {
      return await (options.attempt?.(model, ask, signal) ?? ask());
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof ModelError) || error.fault === "overflow") throw error;
      if (error.fault === "refused") throw withOptionRemedy(error, request);

      reached ||= error.fault !== "unreachable";
      const askedMs = error.retryAfterMs ?? 0;
      const delayMs = delayAfter(attempt, askedMs);
      if (askedMs > longestRetryAfterMs) return askedTooMuch(error, askedMs);
      if (!reached && uptimeMs() - startedAt + delayMs > unreachablePatienceMs) return error;
      if (attempt === (options.attempts ?? attemptsPerModel)) return reached ? onceReached(error) : error;

      options.onRetry?.({ model: model.id, reason: error.message, delayMs });
      await sleep(delayMs, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}

/** The jitter comes on top of what was asked, so that sessions told the same time do not all return together. */
function delayAfter(attempt: number, askedMs: number): number {
  const halfBackoffMs = (firstBackoffMs * 2 ** (attempt - 1)) / 2;
  return Math.ceil(Math.max(askedMs, halfBackoffMs) + Math.random() * halfBackoffMs) + 1;
}

function onceReached(error: ModelError): ModelError {
  return error.fault === "unreachable" ? new ModelError("transient", error.message, { cause: error }) : error;
}

function askedTooMuch(error: ModelError, askedMs: number): ModelError {
  const asked = `The provider asked for a wait of ${Math.ceil(askedMs / 1000)} s`;
  const message = `${error.message} ${asked}, past the limit of ${longestRetryAfterMs / 1000} s. Try again later.`;
  return new ModelError("transient", message, { cause: error, retryAfterMs: askedMs });
}
