import { encode } from "../encoding.js";
import { type HeadRow, indexedColumns } from "../head-row.js";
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
     VALUES (NULL, ?, @workflow, @status, @principal, @parent, @created, @updated, @wake, ?, @head)`,
    encode(sessionId),
    length,
    row,
  );
  enterInboxes(connection, key, row);
  return key;
}

export function updateHead(connection: Connection, key: number, before: HeadRow, row: HeadRow, length: number): void {
  // SQLite rewrites every index on a column that is set, even to the value that it has.
  let assignments = "head = @head, least_length = ?";
  for (const column of indexedColumns) {
    if (row[column] !== before[column]) assignments += `, ${column} = @${column}`;
  }
  connection.run(`UPDATE sessions SET ${assignments} WHERE key = ?`, length, key, row);
  if (before.inboxes.length > 0) leaveInboxes(connection, key);
  enterInboxes(connection, key, row);
}

export function deleteHead(connection: Connection, key: number): void {
  connection.run("DELETE FROM sessions WHERE key = ?", key);
  leaveInboxes(connection, key);
}

function enterInboxes(connection: Connection, key: number, row: HeadRow): void {
  for (const inbox of row.inboxes) {
    connection.run("INSERT INTO inboxes VALUES (?, ?, @workflow, @created, @updated)", key, inbox, row);
  }
}

function leaveInboxes(connection: Connection, key: number): void {
  connection.run("DELETE FROM inboxes WHERE key = ?", key);
}
