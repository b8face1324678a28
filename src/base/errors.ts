/**
 * The base of every error that the runtime throws on purpose. Its message names the cause and the remedy, so it can
 * be shown to a person as it is. Each subclass spells out its `name`, which is part of the API.
 */
export class ArchmaxError extends Error {
  override readonly name: string = "ArchmaxError";
}

/** The options, the config file or the environment cannot be used. */
export class ConfigurationError extends ArchmaxError {
  override readonly name: string = "ConfigurationError";
}

/** A caller's input is malformed. */
export class InvalidInputError extends ArchmaxError {
  override readonly name: string = "InvalidInputError";
}

/** A caller's input is past one of the stated limits. */
export class LimitExceededError extends InvalidInputError {
  override readonly name = "LimitExceededError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
