// Writes a script into a case's `model`, and leaves every other byte of the file as it is.
import { isUtf8 } from "node:buffer";
import { readFileSync, realpathSync, renameSync, statSync, writeFileSync } from "node:fs";
import { type CST, isMap, isNode, isSeq, type Node, type Pair, Parser, parseDocument, type YAMLMap } from "yaml";
import { InvalidInputError } from "../base/errors.js";
import { sameJson } from "../policy/variables.js";
import { readYaml } from "../spec/yaml-file.js";
import type { ModelScript } from "./scripted-model.js";
import { caseDocument, checkCaseSize, textOf } from "./yaml-text.js";

export function recordAnswers(file: string, script: ModelScript): void {
  const path = realpathSync(file);
  const bytes = readFileSync(path);
  if (!isUtf8(bytes)) throw cannotRecord("it is not saved as UTF-8");
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, withModel(bytes.toString(), script), { mode: statSync(path).mode });
  renameSync(draft, path);
}

export function withModel(source: string, script: ModelScript): string {
  const root = parseDocument(source).contents;
  if (!isMap(root)) throw cannotRecord("it is not a YAML mapping");
  const existing = root.items.find(({ key }) => String(key) === "model");
  const changed = root.flow ? inFlow(source, root, existing, script) : inBlock(source, root, existing, script);
  checkCaseSize(changed);

  const [before, after] = [source, changed].map((text) => readYaml(text, "").value as object | undefined);
  if (!sameJson(after, { ...before, model: script })) {
    throw cannotRecord("they would change its other keys, as when one is an alias of an old answer");
  }
  if (commentsIn(changed).length !== commentsIn(source).length) throw cannotRecord("a comment would be lost");
  return changed;
}

function inFlow(source: string, root: YAMLMap, existing: Pair | undefined, script: ModelScript): string {
  const entry = `"model": ${JSON.stringify(script)}`;
  if (existing) return splice(source, startOf(existing.key), endOf(existing.value), entry);
  const start = startOf(root.items[0]?.key);
  return splice(source, start, start, `${entry}, `);
}

function inBlock(source: string, root: YAMLMap, existing: Pair | undefined, script: ModelScript): string {
  const newline = source.includes("\r\n") ? "\r\n" : "\n";
  const indent = lineUpTo(source, startOf(root.items[0]?.key)).replace(/[^ ]/g, "");
  const end = endOfLine(source, endOf(existing ? existing.value : root) - 1);
  const start = existing ? startOf(existing.key) : end;

  const document = caseDocument({ model: script });
  const [fresh] = (document.contents as YAMLMap).items;
  const [from, to] = [[...placesIn(existing)], placesIn(fresh)];
  for (const comment of commentsIn(source).filter(({ offset }) => offset >= start && offset < end)) {
    // A comment stays with the state, or the numbered answer, that it is beside or above.
    const above = lineUpTo(source, comment.offset).trim() === "";
    const next = above ? from.find(([, node]) => startOf(node) > comment.offset) : undefined;
    const [place = ""] = next ?? from.findLast(([, node]) => startOf(node) < comment.offset) ?? [];
    const node = to.get(place) ?? to.get(place.replace(/ \d+$/, "")) ?? (fresh?.key as Node);
    const text = comment.source.slice(1).trimEnd() || " ";
    node.commentBefore = node.commentBefore ? `${node.commentBefore}\n${text}` : text;
  }
  const entry = textOf(document)
    .replace(/\n(?=[^\n])/g, `\n${indent}`)
    .replaceAll("\n", newline);
  return splice(source, start, end, existing ? entry : `${source[end - 1] === "\n" ? "" : newline}${indent}${entry}`);
}

/** The nodes of `model` that comments are kept on: its key, each state's, and each answer. */
function placesIn(model: Pair | undefined): Map<string, Node> {
  const places = new Map([["", model?.key]]);
  for (const { key, value } of isMap(model?.value) ? model.value.items : []) {
    places.set(String(key), key);
    for (const [index, answer] of isSeq(value) ? value.items.entries() : []) places.set(`${key} ${index}`, answer);
  }
  return places as Map<string, Node>;
}

function commentsIn(source: string): CST.SourceToken[] {
  const within = (token: unknown): CST.SourceToken[] => {
    if (typeof token !== "object" || token === null) return [];
    return (token as CST.Token).type === "comment" ? [token as CST.SourceToken] : Object.values(token).flatMap(within);
  };
  return within([...new Parser().parse(source)]).sort((left, right) => left.offset - right.offset);
}

function lineUpTo(source: string, offset: number): string {
  return source.slice(source.lastIndexOf("\n", offset) + 1, offset);
}

function endOfLine(source: string, offset: number): number {
  return source.indexOf("\n", offset) + 1 || source.length;
}

function startOf(node: unknown): number {
  return (isNode(node) && node.range?.[0]) || 0;
}

function endOf(node: unknown): number {
  return (isNode(node) && node.range?.[1]) || 0;
}

function splice(source: string, start: number, end: number, text: string): string {
  return source.slice(0, start) + text + source.slice(end);
}

function cannotRecord(why: string): Error {
  return new InvalidInputError(`The answers were not written into the case, since ${why}. It is unchanged.`);
}
