// Variable names, dotted paths into values, and `${{name.path}}` references.
import { shorten } from "../base/text.js";

export const VARIABLE_NAME = /^[a-z][a-z0-9_]*$/;

export interface Reference {
  name: string;
  path: string[];
  /** As it was written, braces included. */
  source: string;
}

export function isVariableName(name: string): boolean {
  return VARIABLE_NAME.test(name);
}

/** The segments of a path like `mails.-1.thread`, or nothing if one is empty. */
export function parseValuePath(path: string): string[] | undefined {
  const segments = path.split(".");
  return segments.some((segment) => segment.trim() === "") ? undefined : segments;
}

/** Follows own properties and list indexes only. A negative index counts from the end. */
export function valueAt(root: unknown, path: readonly string[]): unknown {
  let value = root;
  for (const segment of path) {
    if (Array.isArray(value)) value = /^-?\d+$/.test(segment) ? value.at(Number(segment)) : undefined;
    else if (typeof value === "object" && value !== null && Object.hasOwn(value, segment)) {
      value = Reflect.get(value, segment);
    } else return undefined;
  }
  return value;
}

/** The reference that a text consists of, if it is one and nothing else. */
export function soleReference(text: string): Reference | undefined {
  const parts = parseTemplate(text);
  const only = Array.isArray(parts) && parts.length === 1 ? parts[0] : undefined;
  return typeof only === "object" ? only : undefined;
}

/** Splits a text into literal parts, none of them empty, and references. `$${{` stands for the text `${{`. */
export function parseTemplate(text: string): (string | Reference)[] | { problem: string } {
  const parts: (string | Reference)[] = [];
  let literal = "";
  let position = 0;
  for (let start = text.indexOf("${{"); start >= 0; start = text.indexOf("${{", position)) {
    if (start > position && text[start - 1] === "$") {
      literal += `${text.slice(position, start)}{{`;
      position = start + 3;
      continue;
    }
    const end = text.indexOf("}}", start);
    if (end < 0) return { problem: `'${shorten(text.slice(start), 40)}' is never closed with }}` };
    const source = text.slice(start, end + 2);
    const [name, ...path] = parseValuePath(text.slice(start + 3, end).trim()) ?? [];
    if (name === undefined || !isVariableName(name)) {
      return { problem: `'${shorten(source, 80)}' is not a reference like \${{order_id}} or \${{order.lines.0.sku}}` };
    }
    literal += text.slice(position, start);
    if (literal) parts.push(literal);
    parts.push({ name, path, source });
    literal = "";
    position = end + 2;
  }
  literal += text.slice(position);
  return literal ? [...parts, literal] : parts;
}
