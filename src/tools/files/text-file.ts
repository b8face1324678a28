import { isUtf8 } from "node:buffer";

export const BOM = "\uFEFF";

/** The text of UTF-8 bytes, with its BOM if it has one; nothing for any other bytes. */
export function decodeText(bytes: Uint8Array): string | undefined {
  return isUtf8(bytes) ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString() : undefined;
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
