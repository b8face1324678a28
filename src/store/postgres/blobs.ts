import type { Blob } from "../port.js";

/** The two arrays in which the schema's functions take blobs. */
export function blobColumns(blobs: readonly Blob[] = []): [hashes: string[], bytes: (Uint8Array | null)[]] {
  return [blobs.map(({ hash }) => hash), blobs.map(({ bytes }) => bytes ?? null)];
}
