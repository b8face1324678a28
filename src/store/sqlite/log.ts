import { crc32 } from "node:zlib";
import { encode } from "../encoding.js";
import type { Connection } from "./connection.js";
import { damaged } from "./failures.js";
import { type FoundSession, findSession } from "./heads.js";

const inSession = "address BETWEEN @key << 32 AND (@key << 32) | 0xffffffff";
const selectLength = `SELECT address & 0xffffffff AS length FROM log WHERE ${inSession} ORDER BY address DESC LIMIT 1`;

export function lengthOf(connection: Connection, key: number): number {
  return connection.get<{ length: number }>(selectLength, { key })?.length ?? 0;
}

/** The length for a writer, who must not append to a log that has lost its end. */
export function checkedLength(connection: Connection, sessionId: string, { key, leastLength }: FoundSession): number {
  const length = lengthOf(connection, key);
  if (length < leastLength) throw unreadable(connection, sessionId);
  return length;
}

function unreadable(connection: Connection, sessionId: string): Error {
  return damaged(connection.location, `a step of session '${sessionId}' is unreadable`);
}

/** `records` is a JSON array, and `length` is the session's length with them. */
export function appendRecords(connection: Connection, key: number, length: number, records: string): void {
  connection.run("INSERT INTO log VALUES ((? << 32) | ?, ?, ?)", key, length, crc32(records), records);
}

export function readRecords(connection: Connection, sessionId: string, from: number): unknown[] {
  const commits = connection.all<{ leastLength: number; length: number | null; checksum: number; records: string }>(
    `SELECT least_length AS leastLength, address & 0xffffffff AS length, checksum, records FROM sessions LEFT JOIN log
     ON address > (key << 32) + ? AND address <= (key << 32) | 0xffffffff WHERE id = ? ORDER BY address`,
    BigInt(from),
    encode(sessionId),
  );
  // Throws if the session only seems not to exist.
  if (commits.length === 0) findSession(connection, sessionId);
  const records: unknown[] = [];
  for (const commit of commits) {
    if (commit.length === null) break;
    // SQLite notices damage to its own structures, but not to the text that they hold.
    const batch: unknown[] = crc32(String(commit.records)) === commit.checksum ? JSON.parse(commit.records) : [];
    const wanted = commit.length - from - records.length;
    if (wanted > batch.length) throw unreadable(connection, sessionId);
    for (let index = batch.length - wanted; index < batch.length; index++) records.push(batch[index]);
  }
  if (from + records.length < (commits[0]?.leastLength ?? 0)) throw unreadable(connection, sessionId);
  return records;
}

export function deleteRecords(connection: Connection, key: number): void {
  connection.run(`DELETE FROM log WHERE ${inSession}`, { key });
}
