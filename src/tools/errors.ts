import { ArchmaxError, ConfigurationError } from "../base/errors.js";

/** A host tool has a name that belongs to the runtime. */
export class ReservedToolNameError extends ConfigurationError {
  override readonly name = "ReservedToolNameError";
}

/**
 * A handler throws this when it is certain that its call had no effect. The call then gives back the approval and the
 * count that it took, and may be made again. After any other error, the call's outcome is unknown.
 */
export class NothingDoneError extends ArchmaxError {
  override readonly name = "NothingDoneError";
}

/** The server behind a tool is down. `name` says whether the call is known not to have reached it. */
export class ToolDownError extends Error {
  constructor(message: string, { sent }: { sent: boolean }) {
    super(message);
    this.name = sent ? "ToolDownError" : "NothingDoneError";
  }
}

/** By name, since a workspace's config may import the class from another copy of this package. */
export const saysNothingDone = (error: unknown): boolean => error instanceof Error && error.name === "NothingDoneError";
