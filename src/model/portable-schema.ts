import type { JsonSchema } from "../spec/machine.js";
import { isObject, objectIn } from "./json.js";

const droppedKeywords = new Set(["$schema", "$id", "$comment", "$vocabulary", "propertyNames"]);
/** Keywords whose keys are the author's names, not keywords. */
const schemasByName = new Set(["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"]);
const combinators = ["allOf", "anyOf", "oneOf"];
/** Keywords that hold a schema or a list of them. Any other keyword holds data, which is left alone. */
const nestedSchemas = new Set([
  ...combinators,
  ...["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"],
  ...["additionalProperties", "unevaluatedProperties", "not", "if", "then", "else"],
]);

/** A tool's parameters as the strictest providers accept them. Arguments are still checked against the original. */
export function portableSchema(schema: JsonSchema): JsonSchema {
  const { allOf, anyOf, oneOf, not: _not, enum: _enum, ...root } = objectIn(portable(schema));
  // The root must be a plain object, so the properties of its branches are offered side by side.
  const always = [root, ...branches(allOf)];
  const properties = sideBySide([...always, ...branches(anyOf), ...branches(oneOf)]);
  const required = [...new Set(always.flatMap((branch) => (Array.isArray(branch.required) ? branch.required : [])))];
  return { ...root, type: "object", properties, ...(required.length > 0 && { required }) };
}

function portable(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(portable);
  if (!isObject(schema)) return schema;

  const entries: [string, unknown][] = [];
  for (const [keyword, value] of Object.entries(schema)) {
    if (droppedKeywords.has(keyword)) continue;
    if (keyword === "const") entries.push(["enum", [value]]);
    else if (nestedSchemas.has(keyword)) entries.push([keyword, portable(value)]);
    else if (schemasByName.has(keyword)) entries.push([keyword, eachPortable(objectIn(value))]);
    else entries.push([keyword, value]);
  }
  if ([schema.type].flat().includes("array") && schema.items === undefined) entries.push(["items", {}]);
  return Object.fromEntries(entries);
}

function eachPortable(schemas: JsonSchema): JsonSchema {
  return Object.fromEntries(Object.entries(schemas).map(([name, schema]) => [name, portable(schema)]));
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
