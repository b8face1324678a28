import { randomBytes } from "node:crypto";
import type { FairLane } from "../base/fair-lane.js";
import type { Outages } from "../model/outages.js";
import type { Model, Prices } from "../model/port.js";
import type { HostPolicy } from "../policy/scope.js";
import type { HostText } from "../prompt/system.js";
import type { Sandbox } from "../sandbox/port.js";
import type { EventBody } from "../session/events.js";
import type { Notice } from "../session/notices.js";
import type { Session } from "../session/session.js";
import type { Definition, Machine, State } from "../spec/machine.js";
import type { NewNotice, SessionStore } from "../store/port.js";
import type { Mounts } from "../tools/files/mounts.js";
import type { PreparedHostTool } from "../tools/prepare-host-tool.js";
import type { PrivateContexts } from "./log/private-contexts.js";
import type { SessionCache } from "./log/reading.js";
import type { Meter } from "./meter.js";
import type { ModelCall, StartTrace } from "./trace.js";

/** Everything that the runtime is given. It reaches the outside world through these alone. */
export interface Host {
  store: SessionStore;
  cache: SessionCache;
  contexts: PrivateContexts;
  sandbox: Sandbox;
  mounts: Mounts;
  policy: HostPolicy;
  tools: ReadonlyMap<string, PreparedHostTool>;
  text: HostText;
  /** Absent when no price is configured. */
  pricesOf: ((modelId: string) => Prices | undefined) | undefined;
  /** Aborts when the host shuts down. Turns still running then stop where they are, to be resumed. */
  shutdown: AbortSignal;
  /** Today's definition. */
  definition(workflow: string): Promise<Definition>;
  /** A definition from its stored snapshot. */
  restore(snapshot: Uint8Array): Definition;
  /** The state's model and then its fallbacks. Throws `ModelNotConfiguredError` when there is none. */
  models(machine: Machine, state: State): readonly Model[];
  /** Whether a server or a worker is there to continue the turns that are put aside. */
  isServing: boolean;
  outages: Outages;
  /** Bounds the requests in flight to the model's endpoint. */
  modelLane(model: Model): FairLane;
  meter: Meter;
  /** Whether a session runs its children one at a time. */
  sequential: boolean;
  now(): number;
  /** Whether anyone reads events just now. */
  observed(): boolean;
  emit(session: Session | undefined, event: EventBody, ts?: number): void;
  notifier?: Notifier;
  mock?: ToolMock;
  trace?: StartTrace;
  recordModelCall?(call: ModelCall): void;
}

export interface Notifier {
  /** One for each receiver that wants it. `origin` is a place in a session's log, from which they get their ids. */
  address(notices: readonly Notice[], origin: string): NewNotice[];
  /** Starts on what has been committed, and returns at once. */
  send(): void;
}

/** Answers a call in the tool's place, once governance has allowed it. Never asked about a control tool. */
export type ToolMock = (call: {
  sessionId: string;
  tool: string;
  input: Record<string, unknown>;
}) => { result: string } | { error: string } | undefined;

export function newUid(): string {
  return randomBytes(12).toString("hex");
}
