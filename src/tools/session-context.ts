import type { ChosenMove, Entry } from "../session/records.js";
import type { Session } from "../session/session.js";
import type { Machine, State } from "../spec/machine.js";
import type { Files, FileToolContext } from "./tool.js";

/** What the runtime lends to the tools that act on the session itself. */
export interface SessionToolContext extends FileToolContext {
  readonly session: Readonly<Session>;
  readonly machine: Machine;
  readonly state: State;
  /** The files that the session may read on the runtime's authority, whatever this state is granted. */
  readonly runtimeFiles: Files;
  now(): number;
  /** Stored together with the call's result. */
  stage(entry: Entry): void;
  /** Takes effect when the step ends. */
  decide(decision: ChosenMove): void;
  /** Fails the state, whatever the caller does with the error that this throws. */
  failState(reason: string): never;
  /** Runs the hooks around an advance, and throws if one of them refuses it. */
  passHooks(to: State, reason: string): Promise<void>;
  /** Evaluates in the session's REPL. */
  evaluate(file: string, source: string, args?: Record<string, unknown>): Promise<string>;
}
