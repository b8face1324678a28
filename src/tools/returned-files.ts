// Images and PDFs in a tool's result. Each becomes a session file, and the model that called the tool is shown it.
import { createHash } from "node:crypto";
import { messageOf } from "../base/errors.js";
import { limits } from "../base/limits.js";
import { mediaTypeOf, type ShowFile, sizeProblem } from "./files/media.js";
import type { Files } from "./tool.js";

export interface ReturnContext {
  workspace: Files;
  idempotencyKey: string;
  /** Absent when a script made the call. */
  show?: ShowFile;
  /** The caller is a script of the workflow's own, which may have to pass a file on. No model reads what it gets. */
  takesRawFiles?: boolean;
}

interface ReturnedFile {
  bytes: Uint8Array;
  /** What the tool says that it is. */
  mediaType: string;
  /** Counts the files of one result, from 1. */
  number: number;
}

/** Saves a file under `scratchpad/<folder>/`, and gives the text that stands for it in the answer. */
export async function keepReturnedFile(
  folder: string,
  { bytes, mediaType: claimed, number }: ReturnedFile,
  { workspace, idempotencyKey, show }: ReturnContext,
): Promise<string> {
  const shownAs = mediaTypeOf(bytes);
  const mediaType = shownAs ?? claimed;
  const extension = /^\w+\/([a-z0-9]{1,5})\b/.exec(mediaType)?.[1] ?? "bin";
  const path = `scratchpad/${folder}/${idempotencyKey.split("-").at(-1)}-${number}.${extension}`;
  // The call has happened, so a file that cannot be kept must not turn its answer into an error.
  const text = await workspace.write(path, bytes).then(
    () => `[${mediaType}, saved as ${path}]`,
    (error) => `[${mediaType}, which could not be saved: ${messageOf(error)}]`,
  );
  if (!show || !shownAs) return text;
  const problem = sizeProblem(path, bytes.byteLength);
  if (problem === undefined) show(path, bytes, shownAs);
  return problem === undefined ? text : `${text} ${problem}`;
}

/** A host tool's result, with text in place of each image or PDF in it. */
export async function withoutFiles(result: unknown, context: ReturnContext): Promise<unknown> {
  if (context.takesRawFiles || !holdsFile(result, new Set())) return result;
  let number = 0;
  async function replaced(value: unknown): Promise<unknown> {
    const bytes = fileIn(value);
    if (bytes) return keepReturnedFile("tools", { bytes, mediaType: "", number: ++number }, context);
    if (!holdsFile(value, new Set())) return value;
    const entries: [string, unknown][] = [];
    for (const [key, member] of Object.entries(value as object)) entries.push([key, await replaced(member)]);
    return Array.isArray(value) ? entries.map(([, member]) => member) : Object.fromEntries(entries);
  }
  // A result that contains itself is refused, with its reason, when it is written as JSON.
  return isCircular(result) ? result : replaced(result);
}

function holdsFile(value: unknown, seen: Set<unknown>, depth = 0): boolean {
  if (fileIn(value)) return true;
  if (!isContainer(value) || depth > limits.jsonDepth || seen.has(value)) return false;
  seen.add(value);
  return Object.values(value).some((member) => holdsFile(member, seen, depth + 1));
}

function isCircular(value: unknown, within: unknown[] = []): boolean {
  if (!isContainer(value)) return false;
  return within.includes(value) || Object.values(value).some((member) => isCircular(member, [...within, value]));
}

function isContainer(value: unknown): value is object {
  return typeof value === "object" && value !== null && !ArrayBuffer.isView(value) && !("toJSON" in value);
}

/** How a PNG, JPEG, GIF, WebP or PDF starts in base64. No id or word is this long as well. */
const ENCODED_START = /(?=iVBORw0KGg|\/9j\/|R0lGOD|UklGR|JVBERi0)(?=[\w+/\r\n]{40})/;
const ENCODED = new RegExp(`^(data:[\\w/+.-]+;base64,)?${ENCODED_START.source}`);

export function mayHoldEncodedFile(text: string): boolean {
  return ENCODED_START.test(text);
}

function fileIn(value: unknown): Uint8Array | undefined {
  let bytes = value instanceof ArrayBuffer ? new Uint8Array(value) : value;
  if (typeof value === "string") {
    const prefix = ENCODED.exec(value)?.[0];
    if (prefix === undefined || /[^\w+/=\r\n]/.test(value.slice(prefix.length))) return undefined;
    bytes = Buffer.from(value.slice(prefix.length), "base64");
  }
  return bytes instanceof Uint8Array && mediaTypeOf(bytes) ? bytes : undefined;
}

const ENCODED_FILE = new RegExp(`(?<![\\w+/])${ENCODED_START.source}[\\w+/\\r\\n]+=*`, "g");
const FINGERPRINT = /\[\w+\/\w+ in base64, sha256 [0-9a-f]{64}\]/g;

/** JSON as the log holds it, with a fingerprint in place of each encoded image or PDF. `found` gets what each stands for. */
export function withFingerprints<Value>(value: Value, found?: Map<string, string>): Value {
  if (!mayHoldEncodedFile(JSON.stringify(value) ?? "")) return value;
  return replacedIn(value, ENCODED_FILE, (encoded) => {
    const mediaType = mediaTypeOf(Buffer.from(encoded.slice(0, 100), "base64"));
    if (!mediaType) return encoded;
    const fingerprint = `[${mediaType} in base64, sha256 ${createHash("sha256").update(encoded).digest("hex")}]`;
    found?.set(fingerprint, encoded);
    return fingerprint;
  });
}

/** Puts back the files that `original` holds. */
export function withFilesOf<Value>(original: unknown, logged: Value): Value {
  const found = new Map<string, string>();
  withFingerprints(original, found);
  return found.size === 0 ? logged : replacedIn(logged, FINGERPRINT, (text) => found.get(text) ?? text);
}

export function holdsFingerprint(value: unknown): boolean {
  return JSON.stringify(value).search(FINGERPRINT) >= 0;
}

function replacedIn<Value>(value: Value, pattern: RegExp, replace: (match: string) => string): Value {
  return JSON.parse(JSON.stringify(value), (_, each) =>
    typeof each === "string" ? each.replace(pattern, replace) : each,
  );
}
