import { crc32 } from "node:zlib";
import { encode } from "../encoding.js";
import type { Connection } from "./connection.js";
import { damaged } from "./failures.js";

const inSession = "address BETWEEN @key << 32 AND (@key << 32) | 0xffffffff";
const selectLength = `SELECT address & 0xffffffff AS length FROM log WHERE ${inSession} ORDER BY address DESC LIMIT 1`;

export function lengthOf(connection: Connection, key: number): number {
  return connection.get<{ length: number }>(selectLength, { key })?.length ?? 0;
}

/** `records` is a JSON array, and `length` is the session's length with them. */
export function appendRecords(connection: Connection, key: number, length: number, records: string): void {
  connection.run("INSERT INTO log VALUES ((? << 32) | ?, ?, ?)", key, length, crc32(records), records);
}

export function readRecords(connection: Connection, sessionId: string, from: number): unknown[] {
  const commits = connection.all<{ length: number; checksum: number; records: string }>(
    `SELECT address & 0xffffffff AS length, checksum, records FROM sessions JOIN log
     ON address > (key << 32) + ? AND address <= (key << 32) | 0xffffffff WHERE id = ? ORDER BY address`,
    BigInt(from),
    encode(sessionId),
  );
  const records: unknown[] = [];
  for (const commit of commits) {
    // SQLite notices damage to its own structures, but not to the text that they hold.
    const batch: unknown[] = crc32(String(commit.records)) === commit.checksum ? JSON.parse(commit.records) : [];
    const wanted = commit.length - from - records.length;
    if (wanted > batch.length) throw damaged(connection.location, `a step of session '${sessionId}' is unreadable`);
    for (let index = batch.length - wanted; index < batch.length; index++) records.push(batch[index]);
  }
  return records;
}

export function deleteRecords(connection: Connection, key: number): void {
  connection.run(`DELETE FROM log WHERE ${inSession}`, { key });
}
