import { byDeadline } from "../../base/abort.js";
import { mergedOptions } from "../../model/ai-sdk/provider-options.js";
import { costOf } from "../../model/cost.js";
import { ModelError } from "../../model/errors.js";
import { Outage } from "../../model/outages.js";
import type { Model, ModelAnswer, ModelPurpose, ModelRequest, Prices } from "../../model/port.js";
import { answerWithRetries } from "../../model/retry.js";
import type { LiveEvent } from "../../session/events.js";
import type { UsageEntry } from "../../session/records.js";
import type { Machine, ModelOptions, State } from "../../spec/machine.js";
import { checkBudget } from "../budget.js";
import { StateFailure } from "../errors.js";
import { givenUp, waitsOutOutages } from "../outage.js";
import type { Turn } from "../turn.js";
import { fileSourceOf } from "./file-source.js";
import { withAttempts } from "./model-attempts.js";

const CHARS_PER_TOKEN = 3;
/** For a turn that can be put aside, which then holds no slot while it waits. */
const ATTEMPTS_BEFORE_WAITING = 3;

type Answering = ReturnType<typeof answerWithRetries>;

/** Every model call goes through here: within the budget, after all before it is stored, and with its usage recorded. */
export async function callModel(
  turn: Turn,
  purpose: ModelPurpose,
  content: Omit<ModelRequest, "asker">,
  parent: AbortSignal = turn.signal,
): Promise<ModelAnswer> {
  const { host, session, machine, state } = turn;
  const models = host.models(machine, state);
  checkBudget(turn, models);
  const asker = { sessionId: session.id, workflow: machine.slug, state: state.slug, purpose };
  const sampling = modelOptionsOf(machine, state);
  const request = { ...content, sampling, promptCache: machine.settings.promptCache, files: fileSourceOf(turn), asker };
  const emit = (event: LiveEvent): void => host.emit(session, event);
  // Whether or not anyone listens yet: a stream may be opened in the middle of the call.
  const speaks = purpose === "agent" || purpose === "reply";

  // A grader's timeout is for its whole run, and so is already in `parent`.
  const ms = purpose === "grader" ? undefined : state.budget.timeoutMs;
  const reason = (): Error =>
    new StateFailure(`a model call in '${state.slug}' ran past its budget.timeoutMs of ${ms} ms`);
  turn.modelCallsInFlight++;
  try {
    await turn.journal.commit();
    parent.throwIfAborted();
    emit({ type: "model-start", state: state.slug, model: models[0]?.id ?? "", purpose });
    const askOnce = (attempts?: number): Answering =>
      withAttempts(turn, models, parent, (attempt) =>
        byDeadline(parent, { ms, reason }, (signal) =>
          answerWithRetries(models, request, {
            signal,
            attempts,
            attempt,
            onText: speaks ? (text) => emit({ type: "agent-text-delta", state: state.slug, text }) : undefined,
            onWarning: (message) => emit({ type: "warning", message }),
            onRetry: (retry) => emit({ type: "model-retry", state: state.slug, ...retry }),
            onFallback: (fallback) => emit({ type: "model-fallback", state: state.slug, ...fallback }),
          }),
        ),
      );
    const ask = (): Answering => throughOutages(turn, models, askOnce);
    const { answer, model } = await (turn.trace?.modelCall(models, request, ask) ?? ask());
    turn.journal.record([usageEntry(model, request, answer, host.pricesOf?.(model))]);
    return answer;
  } finally {
    turn.modelCallsInFlight--;
  }
}

async function throughOutages(turn: Turn, models: readonly Model[], ask: (attempts?: number) => Answering): Answering {
  const { outages } = turn.host;
  const endpoint = `model ${models.map(({ id }) => id).join()}`;
  if (!waitsOutOutages(turn)) {
    const answered = await ask();
    outages.answered(endpoint);
    return answered;
  }
  try {
    return await outages.reach(endpoint, (isProbe) => ask(isProbe ? 1 : ATTEMPTS_BEFORE_WAITING), outageIn);
  } catch (error) {
    const reason = error instanceof Outage ? givenUp(turn, error) : undefined;
    throw reason === undefined ? error : new StateFailure(reason);
  }
}

function outageIn(error: unknown): Outage | undefined {
  const isDown = error instanceof ModelError && (error.fault === "transient" || error.fault === "unreachable");
  return isDown ? new Outage(error.message, error.retryAfterMs) : undefined;
}

function modelOptionsOf({ settings }: Machine, { modelOptions: own }: State): ModelOptions | undefined {
  const shared = settings.modelOptions;
  if (!shared || !own) return own ?? shared;
  return { ...shared, ...own, providerOptions: mergedOptions(shared.providerOptions, own.providerOptions) };
}

function usageEntry(model: string, request: ModelRequest, answer: ModelAnswer, prices: Prices | undefined): UsageEntry {
  const usage = answer.usage ?? estimate(request, answer);
  const { inputTokens, outputTokens, cacheReadTokens, cacheCreationTokens } = usage;
  const cached = cacheReadTokens > 0 || cacheCreationTokens > 0;
  return {
    type: "usage",
    model,
    tokens: cached ? [inputTokens, outputTokens, cacheReadTokens, cacheCreationTokens] : [inputTokens, outputTokens],
    ...(prices && { costUsd: costOf(usage, prices) }),
    ...(!answer.usage && { estimated: true }),
  };
}

const sizes = new WeakMap<object, number>();

/** Unknown usage is not zero: a budget must still run out. */
function estimate({ system, tools, messages }: ModelRequest, answer: ModelAnswer): NonNullable<ModelAnswer["usage"]> {
  const tokensIn = (part: object): number => {
    const size = sizes.get(part) ?? Math.ceil(JSON.stringify(part).length / CHARS_PER_TOKEN);
    sizes.set(part, size);
    return size;
  };
  return {
    inputTokens: messages.reduce((total, message) => total + tokensIn(message), tokensIn(system) + tokensIn(tools)),
    outputTokens: tokensIn(answer),
    cacheReadTokens: 0,
    cacheCreationTokens: 0,
  };
}
