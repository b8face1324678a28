import { crc32 } from "node:zlib";
import { encode, type HeadRow, indexedColumns } from "../encoding.js";
import { indexedWords } from "../search.js";
import type { Connection } from "./connection.js";
import { damaged } from "./failures.js";

/** The index entries on either side of an id that do not match their rows. */
const unsoundNeighbours = `
  SELECT 1 FROM (
    SELECT * FROM (SELECT id, key FROM sessions WHERE id < @id ORDER BY id DESC LIMIT 1) UNION ALL
    SELECT * FROM (SELECT id, key FROM sessions WHERE id > @id ORDER BY id LIMIT 1)
  ) AS entry WHERE entry.id IS NOT (SELECT id FROM sessions WHERE key = entry.key)`;

export interface FoundSession {
  key: number;
  leastLength: number;
  head: string;
}

export function findSession(connection: Connection, sessionId: string): FoundSession | undefined {
  const id = encode(sessionId);
  const found = connection.get<FoundSession>(
    "SELECT key, least_length AS leastLength, head FROM sessions WHERE id = ?",
    id,
  );
  // A session that a damaged index hid would be started again, and repeat its effects. A search that was misled ends
  // beside the entry that misled it.
  if (!found && connection.get(unsoundNeighbours, { id })) {
    throw damaged(connection.location, "its index of sessions is unreadable");
  }
  return found;
}

/** Returns the session's key. */
export function insertHead(connection: Connection, sessionId: string, row: HeadRow, length: number): number {
  const key = connection.insert(
    `INSERT INTO sessions
     VALUES (NULL, ?, @workflow, @status, @principal, @parent, @created, @updated, @wake, ?, @head, @attention, @search)`,
    encode(sessionId),
    length,
    row,
  );
  enterInboxes(connection, key, row);
  indexWords(connection, key, null, row.search);
  return key;
}

export function updateHead(connection: Connection, key: number, before: HeadRow, row: HeadRow, length: number): void {
  // SQLite rewrites every index on a column that is set, even to the value that it has.
  let assignments = "head = @head, least_length = ?";
  for (const column of indexedColumns) {
    if (row[column] !== before[column]) assignments += `, ${column} = @${column}`;
  }
  connection.run(`UPDATE sessions SET ${assignments} WHERE key = ?`, length, key, row);
  indexWords(connection, key, before.search, row.search);
  if (before.inboxes.length > 0) leaveInboxes(connection, key);
  enterInboxes(connection, key, row);
}

export function deleteHead(connection: Connection, key: number, row: HeadRow): void {
  indexWords(connection, key, row.search, null);
  connection.run("DELETE FROM sessions WHERE key = ?", key);
  leaveInboxes(connection, key);
}

function indexWords(connection: Connection, key: number, before: string | null, after: string | null): void {
  if (before === after) return;
  const stale = indexedWords(before);
  for (const word of indexedWords(after)) {
    if (!stale.delete(word)) connection.run("INSERT OR IGNORE INTO words VALUES (?, ?)", word, key);
  }
  for (const word of stale) connection.run("DELETE FROM words WHERE word = ? AND key = ?", word, key);
}

function enterInboxes(connection: Connection, key: number, row: HeadRow): void {
  for (const inbox of row.inboxes) {
    connection.run("INSERT INTO inboxes VALUES (?, ?, @workflow, @created, @updated, @parked)", key, inbox, row);
  }
}

function leaveInboxes(connection: Connection, key: number): void {
  connection.run("DELETE FROM inboxes WHERE key = ?", key);
}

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
