import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  type Pair,
  Parser,
  parseDocument,
  type Scalar,
} from "yaml";
import type * as z from "zod/mini";
import { messageOf } from "../base/errors.js";
import { losesDigits } from "../base/json.js";
import { limits } from "../base/limits.js";
import { shorten } from "../base/text.js";
import { type Diagnostic, type FieldPath, isError, type Report } from "./diagnostics.js";
import { valueAt } from "./references.js";
import { checkAgainst } from "./schema-issues.js";

/** A YAML file that knows where each of its fields is. */
export interface YamlFile {
  /** `undefined` when the file could not be read as YAML. */
  readonly value: unknown;
  readonly diagnostics: Diagnostic[];
  /** Where a field is, or else the nearest one around it. */
  locate(path: FieldPath): { line: number; column: number };
  report: Report;
  /** Checks the value at `path`, and reports each issue. */
  parse<Schema extends z.ZodMiniType>(schema: Schema, path?: FieldPath): z.output<Schema> | undefined;
}

const SYNTAX_ERRORS_LISTED = 10;
/** A shorter file takes little memory to parse, whatever is in it. */
const GAUGED_FROM_CHARS = 50_000;
const TOO_DEEP = `This is nested deeper than the limit of ${limits.jsonDepth} levels. Flatten it.`;
const UNQUOTED_REFERENCE = 'Inside [ ] or { }, put a reference in quotes: "${{name}}".';

const REMEDIES: Record<string, string> = {
  TAB_AS_INDENT: "Indent with spaces.",
  BLOCK_AS_IMPLICIT_KEY: "Check the indentation, and put text that holds ': ' in quotes.",
  MULTIPLE_DOCS: "Remove the '---' line.",
};

/** The remedy for what comes along when YAML is copied from a page. */
function pastedIn(excerpt: string): string | undefined {
  if (excerpt.startsWith("```")) return "Remove the Markdown fences.";
  return excerpt.includes("\u00a0") ? "Replace the no-break spaces here with plain ones." : undefined;
}

/** Whether what YAML reads as a number or a boolean at a path, such as `00417`, is meant as the text that is written. */
type MeansText = (path: FieldPath, written: string) => boolean;

/** A key is always the text that is written, and so is an integer past 2^53 that is not a bound. */
export function readYaml(text: string, file: string, meansText?: MeansText): YamlFile {
  const lineCounter = new LineCounter();
  const excess = text.length > GAUGED_FROM_CHARS ? excessIn(text) : undefined;
  const document = parse(excess ? "" : text, lineCounter);
  for (const { index } of text.slice(0, excess?.offset ?? 0).matchAll(/\n/g)) lineCounter.addNewLine(index + 1);
  const diagnostics: Diagnostic[] = [];
  const positionAt = (offset: number): { line: number; column: number } => {
    const { line, col } = lineCounter.linePos(offset);
    return { line: Math.max(line, 1), column: Math.max(col, 1) };
  };
  const refuse = (offset: number, message: string, path: FieldPath = []): void => {
    diagnostics.push({ severity: "error", field: path.join("."), message, file, ...positionAt(offset) });
  };

  if (excess) refuse(excess.offset, excess.message);
  for (const { pos, message, code } of document.errors.slice(0, SYNTAX_ERRORS_LISTED)) {
    if (code === "RESOURCE_EXHAUSTION") {
      refuse(pos[0], TOO_DEEP);
      break;
    }
    const excerpt = text.slice(text.lastIndexOf("\n", pos[0]) + 1, pos[1] + 1);
    const atReference = text.startsWith("${{", pos[0] - 1);
    const remedy = atReference ? UNQUOTED_REFERENCE : (pastedIn(excerpt) ?? REMEDIES[code]);
    refuse(pos[0], `This is not valid YAML: ${message.split(";")[0]}. ${remedy ?? "Correct it."}`);
  }
  const outline = new Outline(refuse);
  if (diagnostics.length === 0) outline.measure(document.contents, []);
  let value: unknown;
  try {
    if (!diagnostics.some(isError)) value = document.toJS({ maxAliasCount: -1 });
    if (value !== undefined && outline.respelled.length > 0) {
      for (const scalar of outline.respelled) scalar.value = scalar.source;
      value = withSpelling(value, document.toJS({ maxAliasCount: -1 }), [], meansText);
    }
  } catch (error) {
    refuse(0, `This is not valid YAML: ${messageOf(error)}.`);
  }

  const locate: YamlFile["locate"] = (path) => positionAt(outline.offsetOf(document.contents, path));
  const report: Report = (severity, path, message) => {
    const found = { field: path.join("."), message, file, ...locate(path) };
    diagnostics.push(
      severity === "contained" ? { severity: "error", ...found, contained: true } : { severity, ...found },
    );
  };
  return {
    value,
    diagnostics,
    locate,
    report,
    parse(schema, path = []) {
      if (value === undefined) return undefined;
      const checked = checkAgainst(schema, valueAt(value, path.map(String)));
      if ("data" in checked) return checked.data;
      for (const issue of checked.issues) report("error", [...path, ...issue.path], issue.message);
      return undefined;
    },
  };
}

function parse(text: string, lineCounter: LineCounter): Document.Parsed {
  const { stackTraceLimit } = Error;
  // The library makes an Error of every mistake, and their stacks would take far more memory than the file.
  Error.stackTraceLimit = 0;
  try {
    // Its own check for repeated keys takes quadratic time.
    return parseDocument(text, { lineCounter, merge: true, prettyErrors: false, uniqueKeys: false });
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Runs the parser's first stage alone, and stops it where the file proves too deep or too long to build. */
function excessIn(text: string): { offset: number; message: string } | undefined {
  const parser = new Parser();
  let tokens = 0;
  for (const lexeme of new Lexer().lex(text)) {
    for (const _ of parser.next(lexeme));
    const { offset, stack } = parser;
    // The stack also holds the document, and the scalar that is being read.
    if (stack.length > limits.jsonDepth + 3) return { offset, message: TOO_DEEP };
    if (++tokens > limits.yamlTokens) {
      return { offset, message: `A file may have at most ${limits.yamlTokens} words and marks of YAML. Split it.` };
    }
  }
  return undefined;
}

/** `written` is `value` with each respelled scalar as its text. Going by paths lets an alias mean text in one place only. */
function withSpelling(value: unknown, written: unknown, path: FieldPath, meansText: MeansText | undefined): unknown {
  if (typeof written === "string") {
    const isBound = path.at(-1) === "minimum" || path.at(-1) === "maximum";
    return meansText?.(path, written) || (losesDigits(written) && !isBound) ? written : value;
  }
  const member = (inner: unknown, key: string | number): unknown =>
    withSpelling(inner, Reflect.get(Object(written), key), [...path, key], meansText);
  if (Array.isArray(value)) return value.map(member);
  if (typeof value !== "object" || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, member(inner, key)]));
}

/** A number or a boolean that would not be printed as it is written. */
function isRespelled({ value, source = "" }: Scalar): boolean {
  if (typeof value === "boolean") return source !== String(value) && source.toLowerCase() === String(value);
  return typeof value === "number" && (source !== String(value) || losesDigits(source));
}

interface Extent {
  /** In characters, with aliases expanded. */
  size: number;
  depth: number;
}

/** One walk that indexes every mapping, and refuses repeated keys and what would be too large once expanded. */
class Outline {
  readonly respelled: Scalar[] = [];
  readonly #refuse: (offset: number, message: string, path: FieldPath) => void;
  readonly #anchors = new Map<string, { node: Node; extent?: Extent }>();
  readonly #targets = new Map<unknown, Node>();
  readonly #pairs = new Map<unknown, Map<string, Pair>>();
  #expanded = 0;
  #stopped = false;

  constructor(refuse: (offset: number, message: string, path: FieldPath) => void) {
    this.#refuse = refuse;
  }

  measure(node: unknown, path: FieldPath): Extent {
    if (!isNode(node) || this.#stopped) return { size: 0, depth: 0 };
    const anchor: { node: Node; extent?: Extent } = { node };
    if (node.anchor) this.#anchors.set(node.anchor, anchor);
    if (path.length <= limits.jsonDepth) {
      anchor.extent = isAlias(node) ? this.#expand(node, node.source, path) : this.#contents(node, path);
    }
    if (anchor.extent && path.length + anchor.extent.depth <= limits.jsonDepth) return anchor.extent;
    return this.#stop(node, path, TOO_DEEP);
  }

  offsetOf(root: unknown, path: FieldPath): number {
    let node = root;
    let marked = root;
    for (const segment of path) {
      node = this.#targets.get(node) ?? node;
      const child = isSeq(node) ? node.items[Number(segment)] : this.#pairs.get(node)?.get(String(segment));
      if (!child) break;
      [marked, node] = isPair(child) ? [child.key, child.value] : [child, child];
    }
    return startOf(marked);
  }

  #contents(node: Node, path: FieldPath): Extent {
    const children: [unknown, string | number][] = isSeq(node) ? node.items.map((item, index) => [item, index]) : [];
    if (isMap(node)) {
      const pairs = new Map<string, Pair>();
      this.#pairs.set(node, pairs);
      for (const pair of node.items) {
        if (!isScalar(pair.key)) return this.#stop(pair.key, path, "A key must be plain text. Put this in quotes.");
        if (isRespelled(pair.key)) pair.key.value = pair.key.source;
        const key = String(pair.key.value);
        if (pairs.has(key) && typeof pair.key.value !== "symbol") {
          this.#refuse(startOf(pair.key), `The key '${shorten(key, 100)}' is repeated. Keep one.`, [...path, key]);
        }
        pairs.set(key, pair);
        children.push([pair.key, key], [pair.value, key]);
      }
    }
    if (isScalar(node) && isRespelled(node)) this.respelled.push(node);
    const extent = { size: isScalar(node) ? String(node.value).length + 1 : 1, depth: 0 };
    for (const [child, segment] of children) {
      const { size, depth } = this.measure(child, [...path, segment]);
      extent.size += size;
      extent.depth = Math.max(extent.depth, depth + 1);
    }
    return extent;
  }

  #expand(alias: Node, name: string, path: FieldPath): Extent {
    const anchor = this.#anchors.get(name);
    if (!anchor?.extent) {
      const cause = anchor ? "contains itself" : "has no anchor before it. If it is text, put it in quotes";
      return this.#stop(alias, path, `The alias *${name} ${cause}.`);
    }
    this.#targets.set(alias, anchor.node);
    this.#expanded += anchor.extent.size;
    if (this.#targets.size <= limits.yamlAliases && this.#expanded <= limits.yamlAliasChars) return anchor.extent;
    const limit = `${limits.yamlAliases} aliases, which may expand to ${limits.yamlAliasChars} characters in all`;
    return this.#stop(alias, path, `A file may have at most ${limit}. Use fewer.`);
  }

  #stop(node: unknown, path: FieldPath, message: string): Extent {
    if (!this.#stopped) this.#refuse(startOf(node), message, path);
    this.#stopped = true;
    return { size: 0, depth: 0 };
  }
}

function startOf(node: unknown): number {
  return (isNode(node) && node.range?.[0]) || 0;
}
