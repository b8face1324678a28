// Models write "4" for a number, and JSON text for an object or a list.
import { isObject, readJson } from "../base/json.js";
import { objectIn } from "../model/json.js";
import { oncePerObject } from "../model/portable-request.js";
import { selfContained } from "../model/portable-schema.js";
import { readArguments } from "../model/tool-arguments.js";
import type { JsonSchema } from "../spec/machine.js";

type Arguments = Record<string, unknown>;

/**
 * Gives a function that reads each string as the type that `schema` wants there, where the schema allows no string
 * and the reading loses nothing. Any other value is left for the schema's check to refuse.
 */
export function typedArguments(schema: JsonSchema): (args: Arguments) => Arguments {
  let root: JsonSchema | undefined;
  return (args) => {
    root ??= selfContained(schema);
    return typed(args, [root]) as Arguments;
  };
}

/** `value` may fit any of `schemas`. It comes back as the same object if nothing in it changes. */
function typed(value: unknown, schemas: unknown[]): unknown {
  if (schemas.length === 0 || (typeof value !== "string" && typeof value !== "object")) return value;
  const choices = schemas.flatMap((schema) => knownAlternatives(objectIn(schema)));
  if (typeof value === "string") {
    const types = choices.flatMap(typesOf);
    const read = types.includes("string") ? undefined : exactly(value);
    const fits = types.includes(typeOf(read)) || (Number.isInteger(read) && types.includes("integer"));
    return fits ? typed(read, choices) : value;
  }

  const fitting = choices.filter((choice) => typesOf(choice).includes(typeOf(value)));
  const entries = Object.entries(value ?? {});
  const changed = entries.map(([key, member]) => {
    const inner = fitting.flatMap((choice) => (Array.isArray(value) ? itemOf(choice, +key) : propertyOf(choice, key)));
    return [key, typed(member, inner)] as const;
  });
  if (changed.every(([, member], index) => member === entries[index]?.[1])) return value;
  return Array.isArray(value) ? changed.map(([, member]) => member) : Object.fromEntries(changed);
}

const knownAlternatives = oncePerObject(alternatives);

function alternatives({ anyOf, oneOf, allOf, ...own }: JsonSchema): JsonSchema[] {
  const branches = [anyOf, oneOf, allOf].flat().filter(isObject);
  const inherited = branches.flatMap((branch) => alternatives({ type: own.type, ...branch }));
  return branches.length === 0 || own.properties ? [own, ...inherited] : inherited;
}

function typesOf(schema: JsonSchema): unknown[] {
  if (schema.type !== undefined) return [schema.type].flat();
  if (Array.isArray(schema.enum)) return schema.enum.map(typeOf);
  return "const" in schema ? [typeOf(schema.const)] : ["string", "object", "array"];
}

function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

function itemOf({ prefixItems, items }: JsonSchema, index: number): unknown[] {
  const tuple = [prefixItems, items].find(Array.isArray);
  return [tuple?.[index] ?? (Array.isArray(items) ? {} : (items ?? {}))];
}

function propertyOf({ properties, patternProperties, additionalProperties }: JsonSchema, name: string): unknown[] {
  if (Object.hasOwn(objectIn(properties), name)) return [objectIn(properties)[name]];
  return isObject(additionalProperties) && !patternProperties ? [additionalProperties] : [];
}

/** The value that `text` is the JSON of, unless a number in it would lose digits or it nests too deep. */
function exactly(text: string): unknown {
  try {
    const read = readJson(text);
    if ("problem" in read || readArguments({ value: read.value }).malformed) return undefined;
    return typeof read.value !== "number" || digitsOf(text) === digitsOf(String(read.value)) ? read.value : undefined;
  } catch {
    return undefined;
  }
}

function digitsOf(number: string): string {
  return number.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");
}
