import { isObject } from "../base/json.js";
import type { JsonSchema } from "../spec/machine.js";
import { ANY_VALUE, compilable } from "./grammar-schema.js";
import { objectIn } from "./json.js";

const droppedKeywords = new Set(["$schema", "$id", "$comment", "$vocabulary", "propertyNames"]);
/** Keywords whose keys are the author's names, not keywords. */
const schemasByName = new Set(["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"]);
const definitionKeywords = ["$defs", "definitions"];
/** References can stand for a schema of any size. Past this many, they stay references. */
const mostInlined = 200;
const combinators = ["allOf", "anyOf", "oneOf"];
/** Keywords that hold a schema or a list of them. Any other keyword holds data, which is left alone. */
const nestedSchemas = new Set([
  ...combinators,
  ...["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"],
  ...["additionalProperties", "unevaluatedProperties", "not", "if", "then", "else"],
]);

/** A tool's parameters as the strictest providers accept them. Arguments are still checked against the original. */
export function portableSchema(schema: JsonSchema): JsonSchema {
  const whole = selfContained(schema);
  const { allOf, anyOf, oneOf, not: _not, enum: _enum, ...root } = portable({ ...whole, type: "object" });
  // The root must be a plain object, so the properties of its branches are offered side by side.
  const always = [root, ...branches(allOf)];
  const properties = sideBySide([...always, ...branches(anyOf), ...branches(oneOf)]);
  const required = requiredBy(always);
  const { additionalProperties: _open, ...closed } = root;
  // An empty list of properties at the root is a tool that takes no arguments.
  const takesAny = !schema.properties && Object.keys(properties).length === 0;
  const plain = takesAny || "additionalProperties" in whole ? root : closed;
  return { ...plain, type: "object", properties, ...(required.length > 0 && { required }) };
}

function portable(schema: JsonSchema): JsonSchema {
  const kept = Object.entries(mapNested(withoutAllOf(schema), portable)).filter(
    ([keyword]) => !droppedKeywords.has(keyword),
  );
  const { const: only, exclusiveMinimum: above, exclusiveMaximum: below, ...rest } = Object.fromEntries(kept);
  const whole = rest.type === "integer";
  if (only !== undefined) rest.enum = [only];
  if (typeof above === "number") rest.minimum = whole ? Math.floor(above) + 1 : above;
  if (typeof below === "number") rest.maximum = whole ? Math.ceil(below) - 1 : below;
  const { prefixItems, ...plain } = rest;
  if ([rest.type].flat().includes("array") || rest.items || prefixItems) plain.items = anyItem(rest);
  return compilable(plain);
}

/** One schema for every item, since a tuple has two spellings and each provider refuses or misreads one. */
function anyItem({ prefixItems, items }: JsonSchema): JsonSchema {
  const anyOf = branches([prefixItems, items].flat());
  return anyOf.length > 1 ? { anyOf } : (anyOf[0] ?? ANY_VALUE);
}

/** llama.cpp reads `allOf` as an object that requires every property, so plain branches are joined into one. */
function withoutAllOf(schema: JsonSchema): JsonSchema {
  const { allOf, ...own } = schema;
  const all = [...branches(allOf).map(withoutAllOf), own];
  if (!allOf || all.some((branch) => ["$ref", ...combinators].some((keyword) => keyword in branch))) return schema;
  const [properties, required] = [sideBySide(all), requiredBy(all)];
  return Object.assign(
    {},
    ...all,
    Object.keys(properties).length > 0 && { properties },
    required.length > 0 && { required },
  );
}

function requiredBy(schemas: JsonSchema[]): unknown[] {
  return [...new Set(schemas.flatMap(({ required }) => (Array.isArray(required) ? required : [])))];
}

/** Each `$ref` gives way to what it points at. The definitions stay only if one cannot, as in a recursive schema. */
export function selfContained(root: JsonSchema): JsonSchema {
  let inlined = 0;
  let stillRefers = false;
  function inline(schema: JsonSchema, within: readonly JsonSchema[]): JsonSchema {
    const { $ref, ...beside } = schema;
    const target = typeof $ref === "string" ? pointedAt(root, $ref) : undefined;
    if (target && !within.includes(target) && inlined++ < mostInlined) {
      return inline({ ...target, ...beside }, [...within, target]);
    }
    stillRefers ||= $ref !== undefined;
    return mapNested(schema, (nested) => inline(nested, within));
  }

  const entries = Object.entries(root);
  const body = inline(Object.fromEntries(entries.filter(([keyword]) => !definitionKeywords.includes(keyword))), [root]);
  const definitions = stillRefers ? entries.filter(([keyword]) => definitionKeywords.includes(keyword)) : [];
  return { ...body, ...Object.fromEntries(definitions) };
}

function pointedAt(root: JsonSchema, reference: string): JsonSchema | undefined {
  const [start, ...steps] = reference.split("/").map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  let found: unknown = start === "#" ? root : undefined;
  for (const step of steps) found = Array.isArray(found) ? found[Number(step)] : objectIn(found)[step];
  return isObject(found) ? found : undefined;
}

/** `schema` with `change` made to each schema directly inside it. A property that is just `true` becomes `{}`. */
function mapNested(schema: JsonSchema, change: (nested: JsonSchema) => JsonSchema): JsonSchema {
  const one = (value: unknown): unknown => (isObject(value) ? change(value) : value);
  const changed = (keyword: string, value: unknown): unknown => {
    if (nestedSchemas.has(keyword)) return Array.isArray(value) ? value.map(one) : one(value);
    if (!schemasByName.has(keyword)) return value;
    const named = Object.entries(objectIn(value));
    return Object.fromEntries(named.map(([name, nested]) => [name, one(nested === true ? {} : nested)]));
  };
  return Object.fromEntries(Object.entries(schema).map(([keyword, value]) => [keyword, changed(keyword, value)]));
}

function branches(list: unknown): JsonSchema[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

function sideBySide(schemas: JsonSchema[]): JsonSchema {
  const variants = new Map<string, Map<string, unknown>>();
  for (const [name, schema] of schemas.flatMap(({ properties }) => Object.entries(objectIn(properties)))) {
    variants.set(name, (variants.get(name) ?? new Map()).set(JSON.stringify(schema), schema));
  }
  return Object.fromEntries(
    Array.from(variants, ([name, distinct]) => {
      const anyOf = [...distinct.values()];
      return [name, anyOf.length === 1 ? anyOf[0] : { anyOf }];
    }),
  );
}
