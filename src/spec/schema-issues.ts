// Zod's issues, in words for the person who wrote the file.
import * as z from "zod/mini";
import { quoted, shorten } from "../base/text.js";
import type { FieldPath } from "./diagnostics.js";
import { didYouMean } from "./suggest.js";

export interface SchemaIssue {
  path: FieldPath;
  message: string;
  /** The path's last key is one that the schema does not have. */
  unknownKey?: true;
}

const KINDS: Record<string, string> = {
  object: "a mapping",
  record: "a mapping",
  array: "a list",
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
};

export function checkAgainst<Schema extends z.ZodMiniType>(
  schema: Schema,
  value: unknown,
): { data: z.output<Schema> } | { issues: SchemaIssue[] } {
  // Zod tells only the error map which schema refused a key.
  const knownKeys = new Map<unknown, string[]>();
  const result = z.safeParse(schema, value, {
    reportInput: true,
    error(issue) {
      if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodMiniObject) {
        knownKeys.set(issue.keys, Object.keys(issue.inst.shape));
      }
      return wordingOf(issue);
    },
  });
  if (result.success) return { data: result.data };

  function flatten(issue: z.core.$ZodIssue, base: FieldPath): SchemaIssue[] {
    const path = [...base, ...(issue.path as FieldPath)];
    if (issue.code === "unrecognized_keys") {
      const known = knownKeys.get(issue.keys) ?? [];
      return issue.keys.map((key) => ({
        path: [...path, key],
        message: `There is no key '${shorten(key, 100)}' here. ${didYouMean(key, known, `The keys are ${known.join(", ")}.`)}`,
        unknownKey: true,
      }));
    }
    const inner = issue.code === "invalid_union" ? intendedBranch(issue.errors) : "issues" in issue && issue.issues;
    return inner ? inner.flatMap((each) => flatten(each, path)) : [{ path, message: issue.message }];
  }
  const issues = new Map<string, SchemaIssue>();
  for (const issue of result.error.issues.flatMap((each) => flatten(each, []))) {
    // A field's later issues follow from its first.
    const field = JSON.stringify(issue.path);
    if (!issues.has(field)) issues.set(field, issue);
  }
  return { issues: [...issues.values()] };
}

/** Of a union's branches that take this kind of value, the one that it came closest to. */
function intendedBranch(branches: z.core.$ZodIssue[][]): z.core.$ZodIssue[] | undefined {
  return branches
    .filter((issues) => expectedBy(issues).length === 0)
    .sort((left, right) => left.length - right.length)[0];
}

/** What a branch wanted, if it refused the value for its kind alone. */
function expectedBy([issue]: z.core.$ZodIssue[]): string[] {
  if (issue?.path.length !== 0) return [];
  if (issue.code === "invalid_type") return [KINDS[issue.expected] ?? issue.expected];
  if (issue.code === "invalid_value") return issue.values.map((value) => JSON.stringify(value));
  return issue.code === "invalid_union" && !intendedBranch(issue.errors) ? issue.errors.flatMap(expectedBy) : [];
}

function wordingOf(issue: z.core.$ZodRawIssue): string {
  const { input } = issue;
  if (input === undefined) return `'${String(issue.path?.at(-1) ?? "A value")}' is required here. Add it.`;
  switch (issue.code) {
    case "invalid_type": {
      const quote = issue.expected === "string" && typeof input !== "object" ? " Put it in quotes." : "";
      return `This must be ${KINDS[issue.expected] ?? issue.expected}, not ${kindOf(input)}.${quote}`;
    }
    case "invalid_union":
      return `This must be ${[...new Set(issue.errors.flatMap(expectedBy))].join(" or ")}, not ${kindOf(input)}.`;
    case "invalid_value": {
      const values = [...new Set(issue.values.map(String))];
      const remedy = didYouMean(String(input), values, `Use ${values.length > 1 ? "one of " : ""}${quoted(values)}.`);
      return `This cannot be ${kindOf(input)}. ${remedy}`;
    }
    case "too_small":
      if (issue.origin !== "number") return "This cannot be empty.";
      return `This must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}.`;
    case "too_big":
      return `This must be at most ${issue.maximum}.`;
    default:
      return `This cannot be ${kindOf(input)}.`;
  }
}

function kindOf(value: unknown): string {
  if (value === null) return "empty";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a mapping";
  return typeof value === "string" ? `the text '${shorten(value, 60)}'` : String(value);
}
