// Reading JSON that comes from outside. `JSON.parse` rounds an integer past 2^53, which turns one id into another.
import { excessIn } from "./json-gauge.js";
import { shorten } from "./text.js";

/**
 * `JSON.parse`, for a sender who can be told to do better: a number that would lose digits gives a `problem` that names
 * its field, and text that is too deep or too wide to parse gives one too. Throws a `SyntaxError` if `text` is not JSON.
 */
export function readJson(text: string): { value: unknown } | { problem: string } {
  const excess = excessIn(text);
  if (excess) return { problem: excess };
  const value: unknown = JSON.parse(text);
  const problem = lostDigits(text);
  return problem === undefined ? { value } : { problem };
}

/** The `problem` that `readJson` would give for text that is known to be JSON. */
export function lostDigits(json: string): string | undefined {
  const kept = quoteLargeNumbers(json);
  if (kept === json) return undefined;
  const field = findField(JSON.parse(json), JSON.parse(kept), (read, exact) => read !== exact);
  return field === undefined ? undefined : tooLarge(field);
}

/** `JSON.parse`, for a sender whose format is fixed: a number that would lose digits is the string of those digits. */
export function readJsonKeepingDigits(text: string): unknown {
  const value: unknown = JSON.parse(text);
  const kept = quoteLargeNumbers(text);
  return kept === text ? value : JSON.parse(kept);
}

/** For a value that something else has parsed, where any number past 2^53 may have been rounded already. */
export function largeNumberProblem(value: unknown): string | undefined {
  const field = largeNumberField(value);
  return field === undefined ? undefined : tooLarge(field);
}

/** The dotted path of a number past 2^53 in a JSON value. */
export function largeNumberField(value: unknown): string | undefined {
  return findField(value, value, (leaf) => typeof leaf === "number" && Math.abs(leaf) > Number.MAX_SAFE_INTEGER);
}

/** A quick test. JSON that fails it has no number past 2^53. */
function mayLoseDigits(json: string): boolean {
  return /\d{16}|\d[eE]\+?\d/.test(json);
}

/** Whether a number, as it is written, is past 2^53 and would not come back the same. `6.02e23` does come back. */
export function losesDigits(written: string): boolean {
  const number = Number(written);
  if (!(Math.abs(number) > Number.MAX_SAFE_INTEGER)) return false;
  // Below 1e21 a number is printed as an integer, however it was written.
  if (!/e/i.test(written) || Math.abs(number) < 1e21) return true;
  return significand(written) !== significand(number.toExponential());
}

/** The digits of a written number, without the zeros at either end. */
export function significand(written: string): string | undefined {
  return /[1-9](\d*[1-9])?/.exec(written.replace(/e.*|\./gi, ""))?.[0];
}

function tooLarge(field: string): string {
  const subject = field === "" ? "The value" : `'${shorten(field, 200)}'`;
  return `${subject} is a number past 2^53, which would lose digits. Write it as a string, in quotes.`;
}

/** `json` is known to be valid. */
function quoteLargeNumbers(json: string): string {
  if (!mayLoseDigits(json)) return json;
  const quoteOrNumber = /"|-?\d[\d.eE+-]*/g;
  let [quoted, copied] = ["", 0];
  for (let token = quoteOrNumber.exec(json); token; token = quoteOrNumber.exec(json)) {
    if (token[0] === '"') {
      quoteOrNumber.lastIndex = endOfString(json, quoteOrNumber.lastIndex);
    } else if (losesDigits(token[0])) {
      quoted += `${json.slice(copied, token.index)}"${token[0]}"`;
      copied = quoteOrNumber.lastIndex;
    }
  }
  return quoted + json.slice(copied);
}

/** The place after the closing quote. Strings are passed over whole, since a file's base64 holds millions of digits. */
function endOfString(json: string, from: number): number {
  const escapeOrQuote = /\\.|"/g;
  escapeOrQuote.lastIndex = from;
  for (let token = escapeOrQuote.exec(json); token; token = escapeOrQuote.exec(json)) {
    if (token[0] === '"') return escapeOrQuote.lastIndex;
  }
  return json.length;
}

interface Place {
  value: unknown;
  twin: unknown;
  field: string;
}

/** Walks two values of one shape, without recursion, since their depth has not been checked yet. */
function findField(value: unknown, twin: unknown, test: (leaf: unknown, twin: unknown) => boolean): string | undefined {
  const places: Place[] = [{ value, twin, field: "" }];
  for (const place of places) {
    if (typeof place.value !== "object" || place.value === null) {
      if (test(place.value, place.twin)) return place.field;
      continue;
    }
    for (const [key, member] of Object.entries(place.value)) {
      const field = place.field === "" ? key : `${place.field}.${key}`;
      places.push({ value: member, twin: (place.twin as Record<string, unknown>)[key], field });
    }
  }
  return undefined;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
