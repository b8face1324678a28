import { crc32 } from "node:zlib";
import { missingBlob } from "../errors.js";
import type { Blob } from "../port.js";
import type { Connection } from "./connection.js";
import { damaged } from "./failures.js";

export function readBlob(connection: Connection, hash: string): Uint8Array | undefined {
  const row = connection.get<{ checksum: number; bytes: Buffer }>(
    "SELECT checksum, bytes FROM blobs WHERE hash = ?",
    hash,
  );
  if (!row) return undefined;
  if (crc32(row.bytes) !== row.checksum) throw damaged(connection.location, `the file ${hash} is unreadable`);
  return new Uint8Array(row.bytes.buffer, row.bytes.byteOffset, row.bytes.byteLength);
}

/** Stores the blobs that are new, and keeps them all until the referrer drops them. */
export function referToBlobs(connection: Connection, referrer: number, blobs: readonly Blob[]): void {
  const keyOf = (hash: string): number | undefined =>
    connection.get<{ key: number }>("SELECT key FROM blobs WHERE hash = ?", hash)?.key;

  for (const { hash, bytes } of blobs) {
    if (bytes && keyOf(hash) === undefined) {
      connection.run("INSERT INTO blobs VALUES (NULL, ?, ?, ?)", hash, crc32(bytes), bytes);
    }
  }
  for (const { hash } of blobs) {
    const key = keyOf(hash);
    if (key === undefined) throw missingBlob(hash);
    connection.run("INSERT OR IGNORE INTO blob_references VALUES (?, ?)", referrer, key);
  }
}

/** Deletes the referrer's blobs that nothing else refers to. */
export function dropBlobs(connection: Connection, referrer: number): void {
  const dropped = connection.all<{ blob: number }>(
    "DELETE FROM blob_references WHERE referrer = ? RETURNING blob",
    referrer,
  );
  for (const row of dropped) {
    connection.run(
      "DELETE FROM blobs WHERE key = @blob AND NOT EXISTS (SELECT 1 FROM blob_references WHERE blob = @blob)",
      row,
    );
  }
}
