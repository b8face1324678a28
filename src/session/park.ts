import type { Transition } from "../spec/machine.js";

/** What a parked session is waiting for. */
export type Pending = PendingDecision | PendingInput;

interface Park {
  state: string;
  /** Counts the session's parks. Naming it in a decision or delivery makes a stale one fail. */
  seq: number;
  parkedAt: string;
  /** When a timed wait is over, or a human state times out. */
  resumeAt?: string;
  /** Set when the session waits on behalf of a descendant, whose state and evidence these are. */
  child?: { sessionId: string; workflow: string };
}

export interface PendingDecision extends Park {
  channel: "decision";
  title?: string;
  instructions: string;
  evidence: string[];
  /** Empty when anyone may decide. */
  approvers: string[];
  transitions: Transition[];
}

export interface PendingInput extends Park {
  channel: "input";
  reason: string;
}
