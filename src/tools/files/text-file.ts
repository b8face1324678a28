import { isUtf8 } from "node:buffer";

export const BOM = "\uFEFF";

/** UTF-8 has no room for half a character, and any string must come back unchanged, so one takes three bytes (WTF-8). */
export function encodeText(text: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text);
  const halfBytes = (unit: number): number[] => [0xed, 0x80 | ((unit >> 6) & 0x3f), 0x80 | (unit & 0x3f)];
  const parts = text.split(/(\p{Surrogate})/u);
  return Buffer.concat(
    parts.map((part, index) => (index % 2 ? Buffer.from(halfBytes(part.charCodeAt(0))) : Buffer.from(part))),
  );
}

/** The text that `encodeText` would give these bytes for, with its BOM if it has one; nothing for any other bytes. */
export function decodeText(content: Uint8Array): string | undefined {
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.byteLength);
  if (isUtf8(bytes)) return bytes.toString();
  let text = "";
  let start = 0;
  for (let at = bytes.indexOf(0xed); at >= 0; at = bytes.indexOf(0xed, at + 1)) {
    const [high = 0, low = 0] = bytes.subarray(at + 1, at + 3);
    if (high >> 5 !== 0b101 || low >> 6 !== 0b10) continue;
    if (!isUtf8(bytes.subarray(start, at))) return undefined;
    text += bytes.toString("utf8", start, at) + String.fromCharCode(0xd000 | ((high & 0x3f) << 6) | (low & 0x3f));
    start = at + 3;
  }
  return isUtf8(bytes.subarray(start)) ? text + bytes.toString("utf8", start) : undefined;
}

export function withoutBom(text: string): string {
  return text.startsWith(BOM) ? text.slice(1) : text;
}

/** Binary data can be valid UTF-8 by chance. A stray NUL does not make a text binary. */
export function looksBinary(text: string): boolean {
  if (!text.includes("\0")) return false;
  const sample = text.slice(0, 1024);
  return (sample.match(/[^\P{Cc}\t\n\r]/gu)?.length ?? 0) > sample.length / 10;
}

export function binaryNotice(path: string, size: number): string {
  return `'${path}' is a binary file, or text in another encoding than UTF-8 (${size} bytes). It can be copied or moved, but not read as text.`;
}
