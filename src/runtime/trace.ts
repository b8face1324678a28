import type { Model, ModelAnswer, ModelRequest, TokenUsage } from "../model/port.js";
import type { Session } from "../session/session.js";
import type { Machine, State } from "../spec/machine.js";
import type { Answer } from "./calls/call.js";

/** One request to a model, once it has ended. */
export interface ModelCall {
  workflow: string;
  model: Model;
  ms: number;
  usage?: TokenUsage;
  fault?: string;
}

export interface TracedTurn {
  session: Session;
  machine: Machine;
  state: State;
  caller: { turn: { trace: TurnTrace | undefined }; callId: string } | undefined;
}

/** Gives a promise only when someone is tracing, so that an untraced turn waits for nothing. */
export type StartTrace = (turn: TracedTurn) => Promise<TurnTrace> | undefined;

/** Watches one turn. Each `run` is called at once, and its own promise is returned, so tracing reorders nothing. */
export interface TurnTrace {
  /** Called before each step, in the state that the step belongs to. */
  step(): void;
  modelCall<Result extends { answer: ModelAnswer; model: string }>(
    models: readonly Model[],
    request: ModelRequest,
    run: () => Promise<Result>,
  ): Promise<Result>;
  toolCall(
    call: { id: string; tool: string; args: unknown },
    run: () => Promise<Answer | undefined>,
  ): Promise<Answer | undefined>;
  /** Called once, whether the turn has ended or was halted. */
  end(): void;
}
