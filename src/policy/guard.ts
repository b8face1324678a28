import { losesDigits } from "../base/json.js";
import type { Bounds, Narrowing, ToolEntry } from "../spec/machine.js";
import { parseTemplate, soleReference } from "../spec/references.js";
import { compileGlob, EMPTY_GLOB, escapeGlob, literalOf, type Matcher } from "./glob.js";
import { foldName } from "./paths.js";
import { destinationsOf, spellingsOf, withAsciiHost, withoutCredentials, withPlainOrigin } from "./readings.js";
import type { Refusal, Variables } from "./scope.js";
import { lookUp } from "./substitute.js";

/** A list of globs, compiled. A grant matches narrowly and a denial widely. */
export interface Globs {
  /** For an argument that is not a declared path. */
  text: Matcher;
  /** For a canonical path. */
  path: Matcher;
  /** The numbers and booleans that the author's globs spell in another way than their text, such as `1.10`. */
  spelled?: ReadonlySet<unknown>;
}

/** An entry with its references resolved and its globs compiled. */
export interface Guard {
  args: [name: string, globs: Globs][];
  bounds: [name: string, bounds: Bounds][];
  paths?: Globs;
}

/** An entry and the list that it stands in. An inherited one is a denial whose references are resolved already. */
export interface Listed {
  entry: ToolEntry;
  list: "grant" | "state" | "workflow" | "inherited";
}

export function isBare(entry: Narrowing): boolean {
  return entry.paths === undefined && entry.bounds === undefined && Object.keys(entry.args ?? {}).length === 0;
}

const constantGuards = new WeakMap<Listed, Guard>();

export function guardOf(listed: Listed, variables: Variables): Guard | Refusal {
  const known = constantGuards.get(listed);
  if (known) return known;
  const entry = listed.list === "inherited" ? listed.entry : resolveEntry(listed.entry, variables);
  if ("rule" in entry) return entry;
  const compile = listed.list === "grant" ? grantGlobs : denialGlobs;
  const guard: Guard = {
    args: Object.entries(entry.args ?? {}).map(([name, globs]) => [
      name,
      { ...compile(globs), spelled: valuesSpelledBy(listed, name) },
    ]),
    bounds: Object.entries(entry.bounds ?? {}),
    paths: entry.paths && compile(entry.paths),
  };
  if (entry === listed.entry) constantGuards.set(listed, guard);
  return guard;
}

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;

/** A denial of `00417` also catches the number 417, but a grant of it admits only that text. */
function valuesSpelledBy({ entry, list }: Listed, argument: string): Set<unknown> {
  const values = (entry.args?.[argument] ?? []).flatMap((glob): unknown[] => {
    if (/^(true|false)$/i.test(glob)) return [glob.toLowerCase() === "true"];
    const isNumber = list === "grant" ? JSON_NUMBER.test(glob) && !losesDigits(glob) : /\d/.test(glob);
    return isNumber ? [Number(glob)] : [];
  });
  return new Set(values);
}

/** Whether an argument's value, which is not a declared path, matches. */
export function matchesScalar({ text, spelled }: Globs, value: string | number | boolean): boolean {
  return text(String(value)) || spelled?.has(value) === true;
}

/** The entry with each reference replaced by its value, or a glob for exactly that; the same object if it has none. */
export function resolveEntry(entry: ToolEntry, variables: Variables): ToolEntry | Refusal {
  const bounded = resolveBounds(entry, variables);
  return "rule" in bounded ? bounded : resolveGlobs(bounded, variables);
}

function unresolved({ field }: Narrowing, problem: string): Refusal {
  const reason = `the guard at ${field} cannot be evaluated: ${problem}`;
  return { allowed: false, rule: "guard.unresolved", reason, fatal: true };
}

function resolveBounds(entry: ToolEntry, variables: Variables): ToolEntry | Refusal {
  let resolved = entry;
  for (const [name, bounds] of Object.entries(entry.bounds ?? {})) {
    for (const [side, bound] of Object.entries(bounds)) {
      if (typeof bound !== "string") continue;
      const reference = soleReference(bound);
      const found = reference ? lookUp(reference, variables) : { value: undefined };
      if ("problem" in found) return unresolved(entry, found.problem);
      if (typeof found.value !== "number") return unresolved(entry, `${bound} is not a number`);
      const range = { ...resolved.bounds?.[name], [side]: found.value };
      resolved = { ...resolved, bounds: { ...resolved.bounds, [name]: range } };
    }
  }
  return resolved;
}

function resolveGlobs(entry: ToolEntry, variables: Variables): ToolEntry | Refusal {
  const written = [...Object.values(entry.args ?? {}).flat(), ...(entry.paths ?? [])];
  if (!written.some((glob) => glob.includes("${{"))) return entry;

  const resolved = new Map<string, string[]>();
  for (const glob of written) {
    const result = elementGlobs(glob, variables) ?? resolveGlob(glob, variables);
    if ("problem" in result) return unresolved(entry, result.problem);
    resolved.set(glob, result);
  }
  const replace = (globs: string[]): string[] => globs.flatMap((glob) => resolved.get(glob) ?? glob);
  const args = Object.entries(entry.args ?? {}).map(([name, globs]) => [name, replace(globs)]);
  return {
    ...entry,
    ...(entry.args && { args: Object.fromEntries(args) }),
    ...(entry.paths && { paths: replace(entry.paths) }),
  };
}

/** A glob that is just `${{list.*}}` stands for one glob for each element. Any other gives nothing here. */
function elementGlobs(glob: string, variables: Variables): string[] | { problem: string } | undefined {
  const only = soleReference(glob);
  if (only?.path.at(-1) !== "*") return undefined;
  const list = lookUp({ ...only, path: only.path.slice(0, -1) }, variables);
  if ("problem" in list || !Array.isArray(list.value)) return undefined;
  if (!list.value.every(isScalar)) return { problem: `${only.source} holds more than strings, numbers and booleans` };
  return list.value.map(exactGlob);
}

function exactGlob(value: string | number | boolean): string {
  return escapeGlob(String(value)) || EMPTY_GLOB;
}

function resolveGlob(glob: string, variables: Variables): [string] | { problem: string } {
  const parts = parseTemplate(glob);
  if ("problem" in parts) return parts;
  let resolved = "";
  let afterValue = false;
  for (const part of parts) {
    if (typeof part === "string") {
      resolved += afterValue && part.startsWith("*") ? EMPTY_GLOB + part : part;
    } else {
      const found = lookUp(part, variables);
      if ("problem" in found) return found;
      if (!isScalar(found.value)) return { problem: `${part.source} is not a string, a number or a boolean` };
      // A backslash or a star before a value must not combine with the value's first character.
      if (resolved.replace(/\\./gs, "").endsWith("\\")) resolved += "\\";
      if (resolved.endsWith("*")) resolved += EMPTY_GLOB;
      resolved += exactGlob(found.value);
    }
    afterValue = typeof part !== "string";
  }
  return [resolved];
}

export function isScalar(value: unknown): value is string | number | boolean {
  return typeof value === "string" || typeof value === "number" || typeof value === "boolean";
}

function grantGlobs(globs: string[]): Globs {
  return { text: anyOf(globs, grantsText), path: anyOf(globs, grantsPath) };
}

/** The text must match as it is written, and so must the place that it leads to. */
function grantsText(glob: string): Matcher {
  const literal = literalOf(glob);
  if (literal !== undefined) return (text) => text === literal;
  const plain = withPlainOrigin(glob);
  const written = compileGlob(plain);
  const destination = compileGlob(withoutCredentials(plain));
  return (text) => {
    const spelled = withPlainOrigin(text);
    return written(spelled) && destinationsOf(text).every((place) => place === spelled || destination(place));
  };
}

function grantsPath(written: string): Matcher {
  const glob = written === "." ? "" : written.replace(/^\.?\//, "").replace(/(?<=.)\/$/s, "/**");
  const matches = compileGlob(glob);
  // A search of the root reaches everything, so a glob that merely matches the empty text does not grant it.
  return (path) => (path === "" ? glob === "" || glob === "**" || glob === "**/*" : matches(path));
}

function denialGlobs(globs: string[]): Globs {
  const text = anyOf(
    [...new Set(globs.flatMap((glob) => [glob, withPlainOrigin(glob), withAsciiHost(glob)]))],
    compileGlob,
  );
  const pathGlobs = globs.map(deniedPathGlob);
  const path = anyOf(pathGlobs, compileGlob);
  const foldedPath = anyOf(pathGlobs.map(foldName), compileGlob);
  return {
    text: (value) => [...spellingsOf(value)].some(text),
    path: (value) => path(value) || foldedPath(foldName(value)),
  };
}

function deniedPathGlob(glob: string): string {
  const segments = glob.split("/").filter((segment) => segment !== "" && segment !== ".");
  return [...segments, ...(glob.endsWith("/") && segments.length > 0 ? ["**"] : [])].join("/");
}

/** Compiles on first use, since a list of globs is used either for texts or for paths. */
function anyOf(globs: string[], compile: (glob: string) => Matcher): Matcher {
  let matchers: Matcher[] | undefined;
  return (text) => {
    matchers ??= globs.map(compile);
    return matchers.some((matches) => matches(text));
  };
}
