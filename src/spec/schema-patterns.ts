// JSON Schema validators compile a `pattern` with the `u` flag, under which the `\-` and `[\w-.]` that many schemas hold
// are illegal.
import { isObject } from "../base/json.js";

/** Their values are data, in which `pattern` is a word like any other. */
const DATA_KEYWORDS = ["const", "enum", "default", "examples"];
/** Their keys are names, which may be the same as a keyword. */
const NAMING_KEYWORDS = ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas"];

const ESCAPE = String.raw`\\(?:[pPu]\{[^{}]*\}|k<[^<>]*>|u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[a-zA-Z]|.)`;
const OUTSIDE_SET = new RegExp(String.raw`${ESCAPE}|\[(?:\\.|[^\]\\])*\]|\{\d+(?:,\d*)?\}|[{}\]]`, "gsu");
const INSIDE_SET = new RegExp(String.raw`(?<=\\[dDsSwW])-|-(?=\\[dDsSwW])|${ESCAPE}`, "gsu");

/** A copy of the schema, in which each pattern means the same and is legal under the `u` flag. */
export function withUnicodePatterns<Schema>(schema: Schema): Schema {
  if (Array.isArray(schema)) return schema.map(withUnicodePatterns) as Schema;
  if (!isObject(schema)) return schema;
  const keywords = Object.entries(schema).map(([keyword, value]) => {
    if (keyword === "pattern" && typeof value === "string") return [keyword, unicodePattern(value)];
    if (DATA_KEYWORDS.includes(keyword)) return [keyword, structuredClone(value)];
    if (!NAMING_KEYWORDS.includes(keyword) || !isObject(value)) return [keyword, withUnicodePatterns(value)];
    const named = Object.entries(value).map(([name, inner]) => [
      keyword === "patternProperties" ? unicodePattern(name) : name,
      withUnicodePatterns(inner),
    ]);
    return [keyword, Object.fromEntries(named)];
  });
  return Object.fromEntries(keywords);
}

function unicodePattern(pattern: string): string {
  if (isLegal(pattern)) return pattern;
  return pattern.replace(OUTSIDE_SET, (token) => {
    if (token.length === 1) return `\\${token}`;
    if (token.startsWith("[")) return token.replace(INSIDE_SET, (part) => (part === "-" ? "\\-" : legalEscape(part)));
    return token.startsWith("\\") && !/^\\([1-9B]|k<)/.test(token) ? legalEscape(token) : token;
  });
}

/** An escape that has no meaning stands for its character. */
function legalEscape(escaped: string): string {
  if (escaped === "\\-") return "\\x2d";
  return isLegal(escaped) ? escaped : escaped.slice(1).replace(/[{}]/g, "\\$&");
}

function isLegal(pattern: string): boolean {
  try {
    new RegExp(pattern, "u");
    return true;
  } catch {
    return false;
  }
}
