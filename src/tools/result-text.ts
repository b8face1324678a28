// What a host tool's handler returned, as the text that its caller reads. `JSON.stringify` alone would write `{}` for
// whatever keeps its contents in anything but its own properties.
import { types } from "node:util";
import { ConfigurationError, messageOf } from "../base/errors.js";
import { shorten } from "../base/text.js";

const FAILED_BODY_CHARS = 2_000;

/** Rejects rather than leave anything out. The call did happen, so no message invites a second one. */
export async function resultText(tool: string, result: unknown): Promise<string> {
  if (typeof result === "string") return result;
  if (isResponse(result) && !result.ok) {
    const body = shorten(await result.text(), FAILED_BODY_CHARS);
    throw new Error(`'${tool}' ran, and got HTTP ${result.status}${body && `: ${body}`}`);
  }
  try {
    if (isResponse(result)) return new TextDecoder("utf-8", { fatal: true }).decode(await result.arrayBuffer());
    return JSON.stringify(result, contentsOf) ?? "";
  } catch (cause) {
    const form = isResponse(result) ? "read as text" : "written as JSON";
    throw new ConfigurationError(`'${tool}' ran, but its result cannot be ${form}: ${messageOf(cause)}`, { cause });
  }
}

/** By its tag, since a server or a package may bring a `Response` class of its own. */
function isResponse(value: unknown): value is Response {
  return value instanceof Response || tagOf(value) === "Response";
}

function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

function contentsOf(field: string, value: unknown): unknown {
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  if (types.isNativeError(value) || value instanceof Error) return errorFields(value);
  if (types.isMap(value) || value instanceof Headers || value instanceof URLSearchParams) return pairsOf([...value]);
  if (types.isSet(value) || types.isTypedArray(value)) return [...value];
  if (types.isRegExp(value)) return String(value);

  const isPlain = [null, Object.prototype].includes(Object.getPrototypeOf(value));
  const hidesContents = Object.keys(value).length === 0 || isResponse(value) || types.isPromise(value);
  if (isPlain || types.isBoxedPrimitive(value) || !hidesContents) return value;
  const kind = value.constructor?.name || tagOf(value);
  throw new Error(`${field === "" ? "it" : `'${field}'`} is a ${kind}. Return its contents as plain data.`);
}

/** An error's other fields may hold a whole request, with its credentials. */
function errorFields(error: Error): object {
  const simple = Object.entries(error).filter(([, value]) => typeof value !== "object");
  return { name: error.name, ...Object.fromEntries(simple), message: messageOf(error), stack: undefined };
}

/** An object where that loses nothing, and otherwise the list of pairs. */
function pairsOf(pairs: [unknown, unknown][]): object {
  const keys = pairs.map(([key]) => key);
  const fits = keys.every((key) => typeof key === "string") && new Set(keys).size === keys.length;
  return fits ? Object.fromEntries(pairs) : pairs;
}
