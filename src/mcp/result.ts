// An MCP tool's result, as one answer that holds all of it and repeats nothing.
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { isObject, largeNumberField, readJsonKeepingDigits } from "../base/json.js";
import { parseJson } from "../model/json.js";
import { sameJson } from "../policy/variables.js";
import type { HostToolContext } from "../tools/host-tool.js";
import { keepReturnedFile } from "../tools/returned-files.js";

/** Where the text goes beside structured content, so that a script can still parse the answer as JSON. */
const TEXT_KEY = "mcp_text";

export async function answerOf(result: CallToolResult, context: HostToolContext): Promise<string> {
  const { content, structuredContent, isError } = result;
  /** By a file's base64, the words that stand for it. */
  const saved = new Map<unknown, string>();
  const texts: string[] = [];
  for (const [index, block] of content.entries()) {
    const part = partOf(block);
    const text = typeof part === "string" ? part : await save(part, index, context);
    if (typeof part !== "string" && part.blob !== "") saved.set(part.blob, text);
    texts.push(text);
  }
  const answer = structuredContent === undefined ? texts.join("\n") : combined(structuredContent, texts, saved);
  if (isError) throw new Error(answer || "The tool failed, and gave no reason.");
  return answer;
}

function combined(structured: unknown, texts: string[], saved: ReadonlyMap<unknown, string>): string {
  const shown = JSON.stringify(withExactNumbers(structured, texts), (_, value: unknown) => saved.get(value) ?? value);
  const data: unknown = JSON.parse(shown);
  const copies = [JSON.stringify(structured, undefined, 2), JSON.stringify(structured)];
  const held = new Set([...partsOf(structured), ...partsOf(data)]);
  const isRepeat = (text: string): boolean =>
    held.has(text) || held.has(JSON.stringify(parseJson(text))) || sameJson(parseJson(text), structured);
  const withoutCopy = (text: string): string =>
    isObject(structured) ? copies.reduce((rest, copy) => rest.replace(copy, ""), text).trim() : text;
  const text = texts
    .filter((each) => !isRepeat(each))
    .map(withoutCopy)
    .filter(Boolean)
    .join("\n");
  if (text === "") return shown;
  const hasRoom = isObject(data) && !Object.hasOwn(data, TEXT_KEY);
  return hasRoom ? JSON.stringify({ [TEXT_KEY]: text, ...data }) : `${text}\n${shown}`;
}

/** The texts that a value holds near its top, where servers put what they also send as blocks. */
function partsOf(value: unknown, depth = 3): string[] {
  const own = typeof value === "string" ? [value] : [JSON.stringify(value)];
  if (depth === 0 || typeof value !== "object" || value === null) return own;
  return [...own, ...Object.values(value).flatMap((member) => partsOf(member, depth - 1))];
}

/**
 * The client library has rounded any integer past 2^53. Its digits are in the text that repeats the structured content,
 * or repeats its `result`, under which Python's SDK wraps what is not an object.
 */
function withExactNumbers(structured: unknown, texts: string[]): unknown {
  const field = largeNumberField(structured);
  if (field === undefined) return structured;
  const jsons = [...texts, `[${texts}]`].flatMap((text) => [text, `{"result":${text}}`]);
  const twin = jsons.find((json) => sameJson(parseJson(json), structured));
  if (twin !== undefined) return readJsonKeepingDigits(twin);
  throw new Error(
    `The tool ran, but '${field}' in its structured result is a number past 2^53, which cannot be read exactly. ` +
      `The server must send it as a string, or repeat the result as JSON text.${texts.length > 0 ? ` It said: ${texts.join("\n")}` : ""}`,
  );
}

interface File {
  mimeType?: string;
  /** In base64. */
  blob: string;
}

function partOf(block: ContentBlock): string | File {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[${block.name}](${block.uri})`;
  if (block.type !== "resource") return { mimeType: block.mimeType, blob: block.data };
  return "text" in block.resource ? block.resource.text : block.resource;
}

function save(file: File, index: number, context: HostToolContext): Promise<string> {
  const { mimeType: mediaType = "application/octet-stream", blob } = file;
  return keepReturnedFile("mcp", { bytes: Buffer.from(blob, "base64"), mediaType, number: index + 1 }, context);
}
