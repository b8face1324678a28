// A signature's rules must apply to their entry's type, and some value must be able to meet them.
import { messageOf } from "../base/errors.js";
import type { FieldPath, Report } from "./diagnostics.js";
import { SCHEMA_KEYWORDS, schemaFaults } from "./json-schema.js";
import type { SignatureEntry, SignatureType } from "./machine.js";
import { compilePattern } from "./pattern.js";
import { magnitudeOf, parseSize, signatureValueIssues } from "./signature.js";
import { didYouMean } from "./suggest.js";

type Problem = [key: keyof SignatureEntry, message: string];

const ORDERED: SignatureType[] = ["integer", "number", "date", "date-time"];

const RULE_TYPES: [rules: (keyof SignatureEntry)[], types: SignatureType[]][] = [
  [["format", "pattern", "minLength", "maxLength", "enum", "content"], ["string"]],
  [["minimum", "maximum"], ORDERED],
  [["minItems", "maxItems"], ["array"]],
  [["accept", "maxSize"], ["file"]],
  [["schema"], ["object", "array"]],
];

const RESERVED_RETURNS: ReadonlyMap<string, string> = new Map([
  ["note", "a caller reads the runtime's own note under that name"],
  ["trigger", "the runtime always sets it"],
  ["title", "a child's title would rename its caller's session"],
]);

export function checkSignature(entries: readonly SignatureEntry[], path: FieldPath, report: Report): void {
  const seen = new Set<string>();
  for (const [index, entry] of entries.entries()) {
    const { name } = entry;
    const reserved = path.at(-1) === "returns" && RESERVED_RETURNS.get(name);
    if (reserved) report("error", [...path, index], `'${name}' cannot be a return: ${reserved}. Use another name.`);
    if (seen.has(name)) report("error", [...path, index], `'${name}' is listed twice. Keep one.`);
    seen.add(name);
    for (const [key, message] of problemsOf(entry)) report("error", [...path, index, key], message);
    for (const { path: within, message, keyword } of entry.schema ? schemaFaults(entry.schema) : []) {
      const hint = keyword === undefined ? "" : ` ${didYouMean(keyword, SCHEMA_KEYWORDS, "Remove it.")}`;
      report("error", [...path, index, "schema", ...within], message + hint);
    }
  }
}

function problemsOf(entry: SignatureEntry): Problem[] {
  for (const check of [misplacedRules, malformedRules, impossibleRules]) {
    const problems = check(entry);
    if (problems.length > 0) return problems;
  }
  return [];
}

function misplacedRules(entry: SignatureEntry): Problem[] {
  return RULE_TYPES.flatMap(([rules, types]) =>
    rules
      .filter((rule) => entry[rule] !== undefined && !(entry.type && types.includes(entry.type)))
      .map((rule): Problem => [rule, `'${rule}' needs the type ${types.join(" or ")}. Change the type, or remove it.`]),
  );
}

function malformedRules(entry: SignatureEntry): Problem[] {
  const { type, pattern, maxSize } = entry;
  const problems: Problem[] = [];
  for (const side of ["minimum", "maximum"] as const) {
    if (entry[side] === undefined || magnitudeOf(entry, entry[side], { now: 0 }) !== undefined) continue;
    problems.push([side, `This must be ${type?.startsWith("date") ? `a ${type}, today or now` : "a number"}.`]);
  }
  if (entry.schema?.type !== undefined && entry.schema.type !== type) {
    problems.push(["schema", `Its 'type' must be the entry's, ${type}. Correct one of them.`]);
  }
  if (maxSize !== undefined && !parseSize(maxSize)) {
    problems.push(["maxSize", "This must be a number of bytes above 0, or a size like 10KB or 10MB."]);
  }
  try {
    if (pattern !== undefined) compilePattern(pattern);
  } catch (error) {
    problems.push(["pattern", `${messageOf(error)}. A pattern can have no lookaround and no backreference.`]);
  }
  return problems;
}

function impossibleRules(entry: SignatureEntry): Problem[] {
  const isRelative = (side: "minimum" | "maximum"): boolean => entry[side] === "today" || entry[side] === "now";
  const [least, most] = (["minimum", "maximum"] as const).map((side) =>
    isRelative(side) ? undefined : magnitudeOf(entry, entry[side], { now: 0, side }),
  );
  const ranges: [keyof SignatureEntry, keyof SignatureEntry, number | undefined, number | undefined][] = [
    ["minimum", "maximum", least !== undefined && entry.type === "integer" ? Math.ceil(least) : least, most],
    ["minLength", "maxLength", entry.minLength, entry.maxLength],
    ["minItems", "maxItems", entry.minItems, entry.maxItems],
  ];
  const empty = ranges
    .filter(([, , low, high]) => low !== undefined && high !== undefined && low > high)
    .map(([low, high]): Problem => [low, `No value lies between '${low}' and '${high}'. Correct one of them.`]);
  const refused = (entry.enum ?? [])
    .flatMap((option) => signatureValueIssues([entry], { [entry.name]: option }, { now: 0 }))
    .map(({ message }): Problem => ["enum", `An option breaks the entry's other rules: ${message}. Remove it.`]);
  return [...empty, ...refused];
}
