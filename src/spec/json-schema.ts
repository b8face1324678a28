// Holding a value to a JSON Schema: a host tool's arguments, or a signature's `object` or `array`.
import { Validator } from "@cfworker/json-schema";
import { messageOf } from "../base/errors.js";
import { isObject } from "../base/json.js";
import type { JsonSchema } from "./machine.js";
import { withUnicodePatterns } from "./schema-patterns.js";

/** Gives what is wrong with a value, each problem with the path to its part. */
export type SchemaCheck = (value: unknown) => string[];

/** These only announce the errors of their members, or repeat that a property is not allowed. */
const ANNOUNCING = ["properties", "items", "$ref", "false"];

const checks = new WeakMap<JsonSchema, SchemaCheck>();

export function schemaCheck(schema: JsonSchema, dialect: unknown = schema.$schema): SchemaCheck {
  const known = checks.get(schema);
  if (known) return known;
  // The validator annotates the schema that it is given, which is why it gets a copy.
  const validator = new Validator(withUnicodePatterns(schema), {
    defaultDraft: /draft-04/.test(String(dialect)) ? "4" : "2020-12",
    shortCircuit: false,
  });
  const check: SchemaCheck = (value) => {
    const { errors } = validator.validate(value);
    const causes = errors.filter(({ keyword }) => !ANNOUNCING.includes(keyword));
    return (causes.length > 0 ? causes : errors).map(({ instanceLocation, error }) =>
      located(instanceLocation.split("/").slice(1).map(decodeURI), error),
    );
  };
  checks.set(schema, check);
  return check;
}

export function located(path: string[], message: string): string {
  return path.length > 0 ? `'${path.join(".")}': ${message}` : message;
}

type Kind = "schema" | "schemas" | "named schemas" | "number" | "text" | "texts" | "flag" | "list" | "type" | "any";

const KEYWORDS: [Kind, string][] = [
  [
    "schema",
    "items additionalProperties unevaluatedProperties unevaluatedItems propertyNames contains not if then else",
  ],
  ["schemas", "allOf anyOf oneOf prefixItems"],
  ["named schemas", "properties patternProperties dependentSchemas $defs definitions"],
  ["number", "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength"],
  ["number", "minItems maxItems minContains maxContains minProperties maxProperties"],
  ["text", "$schema $ref $comment title description format pattern"],
  ["texts", "required"],
  ["flag", "uniqueItems deprecated readOnly writeOnly"],
  ["list", "enum examples"],
  ["type", "type"],
  ["any", "const default dependentRequired"],
];
const KINDS = new Map(KEYWORDS.flatMap(([kind, names]) => names.split(" ").map((name) => [name, kind] as const)));
const TYPES: unknown[] = ["object", "array", "string", "number", "integer", "boolean", "null"];

const FORMS: Record<Kind, { noun: string; holds(value: unknown): boolean }> = {
  schema: { noun: "a schema", holds: (value) => isObject(value) || typeof value === "boolean" },
  schemas: { noun: "a list of schemas", holds: Array.isArray },
  "named schemas": { noun: "a mapping of names to schemas", holds: isObject },
  number: { noun: "a number", holds: Number.isFinite },
  text: { noun: "text", holds: (value) => typeof value === "string" },
  texts: { noun: "a list of names", holds: (value) => Array.isArray(value) && value.every(FORMS.text.holds) },
  flag: { noun: "true or false", holds: (value) => typeof value === "boolean" },
  list: { noun: "a list", holds: Array.isArray },
  type: { noun: `one of ${TYPES.join(", ")}`, holds: (value) => [value].flat().every((type) => TYPES.includes(type)) },
  any: { noun: "a value", holds: () => true },
};

export const SCHEMA_KEYWORDS = [...KINDS.keys()];

export interface SchemaFault {
  path: (string | number)[];
  message: string;
  /** Set where the keyword is unknown. */
  keyword?: string;
}

/** What is wrong with an authored schema. A validator ignores a misspelt keyword, which would let any value through. */
export function schemaFaults(root: JsonSchema, schema: unknown = root, path: SchemaFault["path"] = []): SchemaFault[] {
  if (typeof schema === "boolean") return [];
  if (!isObject(schema)) return [{ path, message: "This must be a schema, such as { type: string }." }];
  return Object.entries(schema).flatMap(([keyword, value]): SchemaFault[] => {
    const [kind, here] = [KINDS.get(keyword), [...path, keyword]];
    if (!kind)
      return keyword.startsWith("x-") ? [] : [{ path: here, keyword, message: `JSON Schema has no '${keyword}'.` }];
    if (!FORMS[kind].holds(value)) return [{ path: here, message: `This must be ${FORMS[kind].noun}.` }];
    if (kind === "schema") return schemaFaults(root, value, here);
    if (kind === "schemas" || kind === "named schemas") {
      const members = Object.entries(Object(value));
      return members.flatMap(([key, member]) =>
        schemaFaults(root, member, [...here, kind === "schemas" ? Number(key) : key]),
      );
    }
    const message = keyword === "$ref" ? referenceFault(root, String(value)) : patternFault(keyword, String(value));
    return message === undefined ? [] : [{ path: here, message }];
  });
}

function referenceFault(root: JsonSchema, reference: string): string | undefined {
  return referredTo(root, reference) ? undefined : "This must lead to a part of the same schema, as in '#/$defs/line'.";
}

function patternFault(keyword: string, pattern: string): string | undefined {
  try {
    if (keyword === "pattern") new RegExp(withUnicodePatterns({ pattern }).pattern, "u");
    return undefined;
  } catch (error) {
    return `${messageOf(error)}.`;
  }
}

/** The part of `root` that a local `$ref` names. */
export function referredTo(root: JsonSchema, reference: string): JsonSchema | undefined {
  const [start, ...steps] = reference.split("/");
  const found = steps.reduce<unknown>(
    (part, step) =>
      typeof part === "object" && part
        ? Reflect.get(part, step.replaceAll("~1", "/").replaceAll("~0", "~"))
        : undefined,
    start === "#" ? root : undefined,
  );
  return isObject(found) ? found : undefined;
}

/** The schema as it reads once it stands at `pointer` in another. */
export function embedded(schema: JsonSchema, pointer: string): JsonSchema {
  const moved = (key: string, value: unknown): unknown =>
    key === "$ref" && typeof value === "string" ? value.replace(/^#/, pointer) : value;
  const { $schema, ...rest } = schema;
  return JSON.parse(JSON.stringify(rest, moved));
}
