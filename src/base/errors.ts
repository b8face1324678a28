import { hidePasswords, shorten } from "./text.js";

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

const NO_REASON = "It failed, and gave no reason that can be read.";
/** How many causes and members of one error are read, and how much of an object that has no message. */
const MOST_REASONS = 20;
const MOST_OBJECT_CHARS = 2_000;

/**
 * The reason in whatever was thrown, with those of its `cause` and of an `AggregateError`'s members, and without the
 * password of any URL. It is never empty, and it never throws.
 */
export function messageOf(error: unknown): string {
  return hidePasswords(reasonOf(error, new Set())) || NO_REASON;
}

function reasonOf(error: unknown, seen: Set<unknown>): string {
  if (error === undefined || error === null) return "";
  if (typeof error !== "object") return readable(() => String(error)) ?? "";
  if (seen.has(error) || seen.size >= MOST_REASONS) return "";
  seen.add(error);
  const field = (name: string): unknown => readable(() => Reflect.get(error, name));

  const message = reasonOf(field("message"), seen);
  // Ours say all that should be shown.
  if (message && readable(() => error instanceof ArchmaxError)) return message;
  const errors = field("errors");
  const members = readable(() => (Array.isArray(errors) ? [...errors.slice(0, MOST_REASONS)] : [])) ?? [];
  const inner = new Set([...members, field("cause")].map((member) => reasonOf(member, seen)));
  const deeper = [...inner].filter((reason) => !message.includes(reason)).join("; ");
  return [message, deeper].filter(Boolean).join(": ") || (readable(() => describe(error)) ?? "");
}

/** An object that has no message: its own text if it has one, and its fields. */
function describe(thrown: object): string {
  if (thrown instanceof Response) return `HTTP ${thrown.status} ${thrown.statusText}`.trim();
  const seen = new Set<unknown>();
  const once = (_: string, value: unknown): unknown => {
    if (typeof value !== "object" || value === null) return typeof value === "bigint" ? String(value) : value;
    if (seen.has(value)) return undefined;
    seen.add(value);
    return value instanceof Map || value instanceof Set ? [...value] : value;
  };
  const text = Array.isArray(thrown) ? undefined : readable(() => String(thrown));
  const fields = readable(() => JSON.stringify(thrown, once));
  const parts = [text, fields].filter((part) => part && part !== "{}" && !part.startsWith("[object "));
  return shorten(parts.join(" "), MOST_OBJECT_CHARS);
}

/** A getter, a proxy or a `toString` may throw in its turn. */
function readable<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** For options that bound something. */
export function checkLimits(limits: Record<string, number>): void {
  for (const [name, value] of Object.entries(limits)) {
    if (!Number.isSafeInteger(value) || value < 1) {
      throw new ConfigurationError(`${name} must be a whole number from 1 up, not ${value}.`);
    }
  }
}
