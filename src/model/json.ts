import { isObject } from "../base/json.js";
import { excessIn } from "../base/json-gauge.js";

export type JsonObject = Record<string, unknown>;

/** For reading what a provider sent, where any field may be missing, null or of another type. */
export function objectIn(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function textIn(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** `undefined` when `text` is not JSON, or is too deep or too wide to parse. */
export function parseJson(text: string): unknown {
  try {
    return excessIn(text) ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** JSON with U+FFFD in place of each lone surrogate, which providers refuse. */
export function wellFormedJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes("\\ud")) return json;
  // JSON.stringify escapes only the surrogates that are alone. Escaped backslashes are matched to step over them.
  return json.replace(/\\\\|\\ud[89a-f][\da-f]{2}/g, (match) => (match.length === 2 ? match : "\ufffd"));
}
