import type { Scope } from "../../policy/scope.js";
import type { ClockTape, ScriptAnswer } from "../../sandbox/port.js";
import type { CallOrigin } from "../../session/records.js";

/** Who makes a call. */
export interface CallSource {
  scope: Scope;
  signal: AbortSignal;
  /** Absent for a model. */
  origin?: CallOrigin;
}

export interface Call {
  /** The same call has the same id when its step is run again after a crash. */
  id: string;
  tool: string;
  args: unknown;
  /** Why the call cannot run as it was made. */
  problem?: string;
  clock?: ClockTape;
}

export type Answer = ScriptAnswer;
