// llama.cpp compiles a tool's schema to a grammar, which the model cannot write outside of.
import type { JsonSchema } from "../spec/machine.js";
import { objectIn } from "./json.js";

/** llama.cpp reads an empty schema as any object, and one with only a description as any value. */
export const ANY_VALUE = { description: "Any JSON value." };

/** A count is unrolled into that many rules, and a grammar may have 2,000. */
const LARGEST_COUNT = 256;
/** A bound is spelt out digit by digit. Zod gives every integer one of 16 digits. */
const LARGEST_BOUND = 1e12;

const BOUNDS: Record<string, { largest: number; words: (bound: number) => string }> = {
  minLength: { largest: LARGEST_COUNT, words: (bound) => `At least ${bound} characters.` },
  maxLength: { largest: LARGEST_COUNT, words: (bound) => `At most ${bound} characters.` },
  minItems: { largest: LARGEST_COUNT, words: (bound) => `At least ${bound} items.` },
  maxItems: { largest: LARGEST_COUNT, words: (bound) => `At most ${bound} items.` },
  minimum: { largest: LARGEST_BOUND, words: (bound) => `At least ${bound}.` },
  maximum: { largest: LARGEST_BOUND, words: (bound) => `At most ${bound}.` },
};

/** Anchored, and made only of plain characters and classes of them, each with at most a small count. */
const PLAIN_PATTERN =
  /^\^(?:(?:[\w@#-]|\[(?:[A-Za-z\d]-[A-Za-z\d]|[\w.@ ])+-?\])(?:[*+?]|\{\d\d?(?:,\d{0,2})?\})?)+\$$/;

/** One level of a schema, in a form that compiles and admits every value that it should. What goes is said in words. */
export function compilable(schema: JsonSchema): JsonSchema {
  const result = { ...schema };
  const words: string[] = [];
  for (const [keyword, { largest, words: say }] of Object.entries(BOUNDS)) {
    const bound = schema[keyword];
    if (typeof bound !== "number" || Math.abs(bound) <= largest) continue;
    delete result[keyword];
    if (Math.abs(bound) !== Number.MAX_SAFE_INTEGER) words.push(say(bound));
  }
  if (typeof schema.pattern === "string" && !PLAIN_PATTERN.test(schema.pattern)) {
    delete result.pattern;
    // Zod writes a long pattern beside a format, which says the same in a word.
    const named = schema.format !== undefined && schema.pattern.length > 60;
    if (!named) words.push(`Matches the regular expression ${schema.pattern}`);
  }
  if (words.length > 0) result.description = [schema.description ?? [], words].flat().join(" ");
  if (isFreeForm(schema)) result.additionalProperties = true;
  return Object.keys(result).length > 0 ? result : ANY_VALUE;
}

/** llama.cpp reads a missing `additionalProperties` as false. */
function isFreeForm({
  type,
  properties,
  patternProperties,
  additionalProperties,
  anyOf,
  oneOf,
  allOf,
  $ref,
}: JsonSchema): boolean {
  if (additionalProperties === ANY_VALUE) return true;
  if (![type].flat().includes("object") || (anyOf ?? oneOf ?? allOf ?? $ref)) return false;
  if (patternProperties) return true;
  return additionalProperties === undefined && Object.keys(objectIn(properties)).length === 0;
}
