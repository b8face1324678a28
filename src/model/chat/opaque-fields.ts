import { isObject } from "../../base/json.js";
import { type JsonObject, objectIn } from "../json.js";

/** Text that arrives in pieces. */
const streamedFields = ["reasoning_content", "reasoning", "reasoning_text"];
/** Lists of blocks, whose text arrives in pieces. */
const blockFields = ["reasoning_details", "thinking_blocks"];
const blockTextFields = ["text", "summary", "thinking"];
/** Values that arrive whole, on a message, a call or a call's function. */
const signatureFields = [
  "extra_content",
  "thought_signature",
  "thoughtSignature",
  "reasoning_opaque",
  "encrypted_content",
  "provider_specific_fields",
];

/** Adds to `kept` the fields of one delta that a provider will want back. */
export function keepOpaqueFields(kept: JsonObject, delta: JsonObject): void {
  for (const field of streamedFields) {
    if (typeof delta[field] === "string") kept[field] = `${kept[field] ?? ""}${delta[field]}`;
  }
  for (const field of blockFields) {
    const pieces = delta[field];
    if (!Array.isArray(pieces) || pieces.length === 0) continue;
    const blocks = Array.isArray(kept[field]) ? kept[field] : [];
    // Entries that arrive together are blocks of their own.
    addBlock(blocks, pieces[0]);
    for (const piece of pieces.slice(1)) blocks.push(piece);
    kept[field] = blocks;
  }
  if (Array.isArray(delta.content)) keepThinkingParts(kept, delta.content);
  for (const field of signatureFields) {
    const [earlier, value] = [kept[field], delta[field]];
    if (value) kept[field] = isObject(earlier) && isObject(value) ? { ...earlier, ...value } : value;
  }
}

/** Mistral's reasoning is a part of the content, and itself a list of text parts. */
function keepThinkingParts(kept: JsonObject, content: unknown[]): void {
  for (const part of content) {
    if (!isObject(part) || part.type !== "thinking" || !Array.isArray(part.thinking)) continue;
    const open = objectIn(Array.isArray(kept.content) ? kept.content[0] : undefined);
    const thinking: unknown[] = Array.isArray(open.thinking) ? open.thinking : [];
    for (const piece of part.thinking) addBlock(thinking, piece);
    kept.content = [{ ...open, ...part, thinking }];
  }
}

/** A signature covers a block's whole text and closes it, so the pieces before it go back as one block. */
function addBlock(blocks: unknown[], piece: unknown): void {
  const open = blocks.at(-1);
  if (!isObject(open) || !isObject(piece) || !continues(open, piece)) {
    blocks.push(piece);
    return;
  }
  const joined = { ...open, ...piece };
  for (const field of blockTextFields) {
    if (typeof open[field] === "string") joined[field] = `${open[field]}${piece[field] ?? ""}`;
  }
  blocks[blocks.length - 1] = joined;
}

function continues(open: JsonObject, piece: JsonObject): boolean {
  const sameBlock = open.type === piece.type && open.index === piece.index && (piece.id ?? open.id) === open.id;
  return sameBlock && !open.signature && blockTextFields.some((field) => typeof open[field] === "string");
}
