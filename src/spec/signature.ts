// Holding values to a trigger's `requires` and `returns`. Nothing is coerced or trimmed.
import { losesDigits } from "../base/json.js";
import { quoted, shorten } from "../base/text.js";
import { DAY_MS, parseDay, parseInstant } from "./duration.js";
import { embedded, schemaCheck } from "./json-schema.js";
import type { JsonSchema, SignatureEntry, SignatureType, Trigger } from "./machine.js";
import { compilePattern } from "./pattern.js";

export interface SignatureIssue {
  name: string;
  kind: "missing" | "invalid";
  message: string;
}

/** An entry, or the bare name that stands for an untyped one. */
export type WrittenEntry = string | SignatureEntry;

const PHONE = /^\+[1-9]\d{1,14}$/;

const TYPES: Record<SignatureType, { noun: string; holds(value: unknown): boolean }> = {
  string: { noun: "a string", holds: (value) => typeof value === "string" },
  integer: { noun: "an integer", holds: (value) => Number.isInteger(value) || isLongInteger(value) },
  number: { noun: "a number", holds: Number.isFinite },
  boolean: { noun: "a boolean", holds: (value) => typeof value === "boolean" },
  date: { noun: "a date (a real day, as YYYY-MM-DD)", holds: textThat((text) => parseDay(text) !== undefined) },
  "date-time": {
    noun: "a date-time (RFC 3339, with Z or an offset)",
    holds: textThat((text) => parseInstant(text) !== undefined),
  },
  object: { noun: "an object", holds: (value) => typeof value === "object" && value !== null && !Array.isArray(value) },
  array: { noun: "an array", holds: Array.isArray },
  file: { noun: "a file (a path in the workspace, such as scratchpad/report.md)", holds: textThat(isFilePath) },
};

const FORMATS: Record<NonNullable<SignatureEntry["format"]>, { noun: string; holds(text: string): boolean }> = {
  email: {
    noun: "an email address",
    holds: (text) => text.length <= 254 && /^[^\s@]+@[^\s@.]+(\.[^\s@.]+)+$/.test(text),
  },
  url: { noun: "an absolute URL", holds: (text) => /^[a-z][a-z\d+.-]*:\/\/\S+$/i.test(text) && URL.canParse(text) },
  phone: { noun: "a phone number in E.164 form", holds: (text) => PHONE.test(text) },
};

/** All that a firing of the trigger may supply. */
export function inputsOf({ requires, accepts }: Pick<Trigger, "requires" | "accepts">): SignatureEntry[] {
  return [...requires, ...accepts];
}

export function entryOf(entry: WrittenEntry): SignatureEntry {
  return typeof entry === "string" ? { name: entry } : entry;
}

/** What is wrong with `values`, one issue for each entry at most. It does not look whether a file is there. */
export function signatureValueIssues(
  entries: readonly WrittenEntry[],
  values: Record<string, unknown>,
  { now = Date.now() }: { now?: number } = {},
): SignatureIssue[] {
  return entries.map(entryOf).flatMap((entry): SignatureIssue[] => {
    const { name, type } = entry;
    const value = Object.hasOwn(values, name) ? values[name] : undefined;
    if (value === undefined) return [{ name, kind: "missing", message: `'${name}' is missing` }];
    if (type === undefined) return [];
    if (!TYPES[type].holds(value)) {
      return [{ name, kind: "invalid", message: `'${name}' must be ${TYPES[type].noun}, but got ${kindOf(value)}` }];
    }
    const broken = rulesOf(entry).find((rule) => !rule.holds(value, now));
    if (broken)
      return [{ name, kind: "invalid", message: `'${name}' must be ${broken.text}, but got ${kindOf(value)}` }];
    const misfits = entry.schema ? schemaCheck(entry.schema)(value) : [];
    const message = `'${name}' does not fit its schema: ${shorten(misfits.join(" "), 500).replace(/\.$/, "")}`;
    return misfits.length > 0 ? [{ name, kind: "invalid", message }] : [];
  });
}

export function fileSizeIssue({ name, maxSize }: SignatureEntry, size: number): string | undefined {
  const limit = maxSize === undefined ? undefined : parseSize(maxSize);
  return limit !== undefined && size > limit ? `'${name}' must be at most ${limit} bytes, but has ${size}` : undefined;
}

/** Bytes, or `10KB` and `10MB` in base 1000. */
export function parseSize(size: number | string): number | undefined {
  const [, amount, prefix = ""] = /^(\d+(?:\.\d+)?) ?(?:([KMG]?)B)?$/.exec(String(size).toUpperCase()) ?? [];
  return amount === undefined ? undefined : Math.round(Number(amount) * 1000 ** ["", "K", "M", "G"].indexOf(prefix));
}

/** As a model reads it: `total (number, at least 0) — Refunded amount.` */
export function describeEntry(entry: SignatureEntry): string {
  const { name, type, content, maxSize, schema, description } = entry;
  const size = maxSize !== undefined && `at most ${parseSize(maxSize)} bytes`;
  const facts = [
    type,
    content,
    ...rulesOf(entry).map(({ text }) => text),
    size,
    schema && `with the JSON Schema ${JSON.stringify(schema)}`,
  ].filter(Boolean);
  return `${name}${type ? ` (${facts.join(", ")})` : ""}${description ? ` — ${description}` : ""}`;
}

export function signatureJsonSchema(
  written: readonly WrittenEntry[],
  optional: readonly WrittenEntry[] = [],
): {
  type: "object";
  properties: Record<string, JsonSchema>;
  required: string[];
} {
  const entries = written.map(entryOf);
  return {
    type: "object",
    properties: Object.fromEntries(
      [...entries, ...optional.map(entryOf)].map((entry) => [entry.name, propertyOf(entry)]),
    ),
    required: entries.map(({ name }) => name),
  };
}

function propertyOf(entry: SignatureEntry): JsonSchema {
  const { type, format, description, minLength, maxLength, minItems, maxItems } = entry;
  const isFormat = type === "date" || type === "date-time" || type === "file";
  const keywords = {
    type: isFormat ? "string" : type,
    format: isFormat ? type : format && { email: "email", url: "uri", phone: undefined }[format],
    description,
    pattern: entry.pattern ?? (format === "phone" ? PHONE.source : undefined),
    enum: entry.enum,
    ...(!isFormat && { minimum: entry.minimum, maximum: entry.maximum }),
    ...{ minLength, maxLength, minItems, maxItems },
  };
  const own = Object.fromEntries(Object.entries(keywords).filter(([, value]) => value !== undefined));
  return { ...(entry.schema && embedded(entry.schema, `#/properties/${entry.name}`)), ...own };
}

/** A value of the entry's type, or a bound on one, as a number. `today` is the whole day in UTC. */
export function magnitudeOf(
  { type }: SignatureEntry,
  value: unknown,
  { now, side }: { now: number; side?: "minimum" | "maximum" },
): number | undefined {
  if (type === "integer" && isLongInteger(value)) return Number(value);
  if (type !== "date" && type !== "date-time") return typeof value === "number" ? value : undefined;
  const today = now - (now % DAY_MS);
  if (type === "date") return value === "today" || value === "now" ? today : parseDay(String(value));
  if (value === "now") return now;
  const day = value === "today" ? today : parseDay(String(value));
  return day === undefined ? parseInstant(String(value)) : day + (side === "maximum" ? DAY_MS - 1 : 0);
}

interface Rule {
  /** Completes "must be …". */
  text: string;
  /** Given a value of the entry's type. */
  holds(value: unknown, now: number): boolean;
}

function rulesOf(entry: SignatureEntry): Rule[] {
  const rules: Rule[] = [];
  const add = <Setting>(setting: Setting | undefined, rule: (setting: Setting) => Rule): void => {
    if (setting !== undefined) rules.push(rule(setting));
  };
  const length = (value: unknown): number => (Array.isArray(value) ? value : Array.from(String(value))).length;
  const isDated = entry.type === "date" || entry.type === "date-time";
  const beyond = (value: unknown, side: "minimum" | "maximum", now: number): number =>
    Number(magnitudeOf(entry, value, { now })) - Number(magnitudeOf(entry, entry[side], { now, side }));

  add(entry.enum, (options) => ({
    text: `one of ${quoted(options)}`,
    holds: textThat((text) => options.includes(text)),
  }));
  add(entry.minLength, (least) => ({ text: `at least ${least} characters`, holds: (value) => length(value) >= least }));
  add(entry.maxLength, (most) => ({ text: `at most ${most} characters`, holds: (value) => length(value) <= most }));
  add(entry.format, (format) => ({ text: FORMATS[format].noun, holds: textThat(FORMATS[format].holds) }));
  add(entry.pattern, (pattern) => ({
    text: `a match of /${pattern}/`,
    holds: textThat((text) => compilePattern(pattern)(text)),
  }));
  add(entry.minimum, (least) => ({
    text: `${isDated ? "no earlier than" : "at least"} ${least}`,
    holds: (value, now) => beyond(value, "minimum", now) >= 0,
  }));
  add(entry.maximum, (most) => ({
    text: `${isDated ? "no later than" : "at most"} ${most}`,
    holds: (value, now) => beyond(value, "maximum", now) <= 0,
  }));
  add(entry.minItems, (least) => ({ text: `at least ${least} items`, holds: (value) => length(value) >= least }));
  add(entry.maxItems, (most) => ({ text: `at most ${most} items`, holds: (value) => length(value) <= most }));
  add(entry.accept, (accepted) => {
    const extensions = accepted.map((extension) => extension.toLowerCase().replace(/^\.?/, "."));
    return {
      text: `a ${extensions.join(" or ")} file`,
      holds: textThat((path) => extensions.some((extension) => path.toLowerCase().endsWith(extension))),
    };
  });
  return rules;
}

/** Past 2^53, the string of its digits is the only exact form that an integer has. */
function isLongInteger(value: unknown): boolean {
  return typeof value === "string" && /^-?[1-9]\d*$/.test(value) && losesDigits(value);
}

function textThat(holds: (text: string) => boolean): (value: unknown) => boolean {
  return (value) => typeof value === "string" && holds(value);
}

function isFilePath(path: string): boolean {
  const segments = path.replace(/^\//, "").split("/");
  return !path.includes("\\") && segments.every((segment) => !["", ".", ".."].includes(segment));
}

function kindOf(value: unknown): string {
  if (Array.isArray(value)) return `an array of ${value.length}`;
  if (typeof value === "object") return value === null ? "null" : "an object";
  return `a ${typeof value} (${typeof value === "string" ? JSON.stringify(shorten(value, 60)) : String(value)})`;
}
