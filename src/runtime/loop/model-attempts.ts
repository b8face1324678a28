// Each request to a model takes a place at its endpoint, and is measured.
import { untilAborted } from "../../base/abort.js";
import { uptimeMs } from "../../base/uptime.js";
import { ModelError } from "../../model/errors.js";
import type { Model, ModelAnswer } from "../../model/port.js";
import type { Attempt } from "../../model/retry.js";
import { timing } from "../meter.js";
import type { Turn } from "../turn.js";

/**
 * Waits for a place at the first model's endpoint before `ask` begins, so that the wait is not part of the call's time
 * limit. No place is held between attempts.
 */
export async function withAttempts<Result>(
  turn: Turn,
  [first]: readonly Model[],
  signal: AbortSignal,
  ask: (attempt: Attempt) => Promise<Result>,
): Promise<Result> {
  const { modelLane } = turn.host;
  const sender = turn.lineage.find(({ session }) => !session.parent)?.session.principal ?? "";
  const isDecided = turn.lineage.some(({ session }) => session.turn.disposition === "decide");
  let reserved = first && (await modelLane(first).take({ sender, isUrgent: isDecided }, signal));
  try {
    return await ask(async (model, request, within) => {
      // A retry has waited once already, and its time is running.
      const free = reserved ?? (await modelLane(model).take({ sender, isUrgent: true }, within));
      reserved = undefined;
      return measured(turn, model, request, within).finally(free);
    });
  } finally {
    reserved?.();
  }
}

async function measured(
  { host, session: { workflow } }: Turn,
  model: Model,
  request: () => Promise<ModelAnswer>,
  signal: AbortSignal,
): Promise<ModelAnswer> {
  const startedAt = uptimeMs();
  try {
    const answer = await untilAborted(request(), signal);
    const ms = uptimeMs() - startedAt;
    host.meter.count(workflow, timing("latency", ms));
    host.recordModelCall?.({ workflow, model, ms, usage: answer.usage });
    return answer;
  } catch (error) {
    const fault = signal.aborted ? "stopped" : error instanceof ModelError ? error.fault : "other";
    host.meter.count(workflow, [["errors", fault, 1]]);
    host.recordModelCall?.({ workflow, model, ms: uptimeMs() - startedAt, fault });
    throw error;
  }
}
