import { ArchmaxError, ConfigurationError } from "../base/errors.js";

/** `unreachable`: no connection was ever made. `transient`: worth retrying. `refused`: retrying will not help. */
export type ModelFault = "unreachable" | "transient" | "overflow" | "refused";

export class ModelError extends ArchmaxError {
  override readonly name = "ModelError";
  readonly fault: ModelFault;
  /** How long the provider asked us to wait. */
  readonly retryAfterMs: number | undefined;

  constructor(fault: ModelFault, message: string, options: ErrorOptions & { retryAfterMs?: number } = {}) {
    super(message, options);
    this.fault = fault;
    this.retryAfterMs = options.retryAfterMs;
  }
}

/** A model call is needed, and no endpoint or model is configured. */
export class ModelNotConfiguredError extends ConfigurationError {
  override readonly name = "ModelNotConfiguredError";
}
