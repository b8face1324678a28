// How a case's expectations are compared with what happened. Text is compared in its composed Unicode form.
import { messageOf } from "../base/errors.js";
import { isObject } from "../base/json.js";

/** A tail of more than two letters that are not flags is a path's last segment, as in `/docs/intro`. */
const WRITTEN_PATTERN = /^\/(.+)\/([dgimsuvy]*|[a-zA-Z]{1,2})$/s;

function patternIn(text: string): RegExp | undefined {
  const [, source, flags] = WRITTEN_PATTERN.exec(text) ?? [];
  return source === undefined ? undefined : new RegExp(source.normalize(), flags);
}

/** Why `text` is written as a regular expression and is not one. */
export function patternProblem(text: string): string | undefined {
  try {
    patternIn(text);
    return undefined;
  } catch (error) {
    return `${messageOf(error)}. Mend it, or match this very text with '${literally(text)}'.`;
  }
}

/** What to write in a case to match `value` itself, even where it looks like a regular expression. */
export function literally(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(literally);
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, literally(part)]));
  const looksLikePattern = typeof value === "string" && WRITTEN_PATTERN.test(value);
  return looksLikePattern ? `/^${value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$/` : value;
}

/** Whether `text` holds the token, or something that matches it. */
export function contains(text: string, token: string): boolean {
  const composed = text.normalize();
  return patternIn(token)?.test(composed) ?? composed.includes(token.normalize());
}

/** Objects may have more keys than are expected. Lists match item by item. */
export function matchesPartly(actual: unknown, expected: unknown): boolean {
  return matches(actual, expected, true);
}

export function matchesWholly(actual: unknown, expected: unknown): boolean {
  return matches(actual, expected, false);
}

function matches(actual: unknown, expected: unknown, partly: boolean): boolean {
  if (Array.isArray(expected)) {
    if (!Array.isArray(actual) || actual.length !== expected.length) return false;
    return expected.every((item, index) => matches(actual[index], item, partly));
  }
  if (isObject(expected)) {
    const members = Object.entries(expected);
    if (!isObject(actual) || (!partly && Object.keys(actual).length !== members.length)) return false;
    return members.every(([key, member]) => Object.hasOwn(actual, key) && matches(actual[key], member, partly));
  }
  if (typeof expected !== "string") return actual === expected;
  const pattern = patternIn(expected);
  if (!pattern) return typeof actual === "string" && actual.normalize() === expected.normalize();
  return ["string", "number", "boolean"].includes(typeof actual) && pattern.test(String(actual).normalize());
}
