import { InvalidArgumentError } from "commander";
import { ArchmaxError, messageOf } from "../base/errors.js";
import { readJson } from "../base/json.js";

/** The command line itself is wrong. The CLI exits with 2. */
export class UsageError extends ArchmaxError {
  override readonly name = "UsageError";
}

export function jsonObject(text: string): Record<string, unknown> {
  const remedy = `Give a JSON object in single quotes, such as '{"order_id":"A-1"}'.`;
  let read: ReturnType<typeof readJson>;
  try {
    read = readJson(text);
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}. ${remedy}`);
  }
  if ("problem" in read) throw new InvalidArgumentError(read.problem);
  const { value } = read;
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw new InvalidArgumentError(remedy);
  return value as Record<string, unknown>;
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError("Give a whole number, from 1.");
  return Number(text);
}

export function percentage(text: string): number {
  const percent = Number(/^(\d+(?:\.\d+)?)%?$/.exec(text)?.[1]);
  if (!(percent <= 100)) throw new InvalidArgumentError("Give a number from 0 to 100.");
  return percent;
}

export function portNumber(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("Give a port from 0 to 65535.");
  return Number(text);
}

/** Gathers each `name=path`. */
export function namedPaths(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, path] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!name || !path) throw new InvalidArgumentError("Write it as name=path, such as invoice=./invoice.pdf.");
  if (Object.hasOwn(earlier, name)) throw new InvalidArgumentError(`'${name}' already has a file. Use another name.`);
  return { ...earlier, [name]: path };
}

export function namedValue(text: string, earlier: unknown): { variable: string; value: string } {
  const [, variable, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!variable || !value) throw new InvalidArgumentError("Write it as name=value, such as customer=ada@example.com.");
  if (earlier) throw new InvalidArgumentError("Give one variable at a time.");
  return { variable, value };
}
