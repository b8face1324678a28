// What a host writes to provide a tool.
import type { PathAccess } from "../policy/scope.js";
import type { JsonSchema } from "../spec/machine.js";
import type { InputOf, InputSchema } from "./host-schema.js";
import type { Files } from "./tool.js";

/** A tool that the host provides. A state can call it only where the workflow grants it. */
export interface HostTool<Schema = JsonSchema> {
  /** What the model is told about the tool. */
  description: string;
  /** The schema of the arguments, an object: a JSON Schema, or a Zod 4 schema. */
  inputSchema: Schema & InputSchema;
  /** The arguments that hold workspace paths, and how the tool uses each. They arrive canonical and governed. */
  paths?: Record<string, PathAccess>;
  /** The tool changes nothing, so its calls spend no approval and may be repeated. Implies `idempotent`. Default: `false`. */
  readOnly?: boolean;
  /** Whether a call that a crash interrupted may be made again, with the same `idempotencyKey`. Default: `false`. */
  idempotent?: boolean;
  /** How long one call may take before its `signal` aborts and its caller gets an error answer. 5 minutes unless given. */
  timeoutMs?: number;
  /** A result that is not a string reaches the caller as JSON. An error's message reaches it as an error answer. */
  handler(input: InputOf<Schema>, context: HostToolContext): unknown;
}

export interface HostToolContext {
  sessionId: string;
  workflow: string;
  /** The state that the call is made in. */
  state: string;
  /** Who started the session, if the host said. */
  principal: string | undefined;
  /** A copy of the session's variables. */
  readonly variables: Record<string, unknown>;
  /** The private `context` of the input that opened the turn. No model, script, event or log holds it. */
  context: Record<string, unknown> | undefined;
  /** Aborts when the turn is cancelled or the call times out. */
  signal: AbortSignal;
  /** The same for every attempt at one call, and different for every call. */
  idempotencyKey: string;
  /** The workspace's files, as far as the calling state may use them. */
  workspace: Files;
}

/** What `tool()` gives. Spread it to add `readOnly`, `idempotent`, `timeoutMs` or `paths`. */
export interface AiSdkTool extends Pick<HostTool, "paths" | "readOnly" | "idempotent" | "timeoutMs"> {
  description?: string;
  inputSchema: unknown;
  execute?: (input: never, options: never) => unknown;
  toModelOutput?: (options: never) => unknown;
  needsApproval?: unknown;
  handler?: undefined;
}

/** Tools by name. Each handler's `input` is typed by that tool's own `inputSchema`. */
export type HostTools<Schemas = Record<string, unknown>> = {
  [Name in keyof Schemas]: HostTool<Schemas[Name]> | AiSdkTool;
};
