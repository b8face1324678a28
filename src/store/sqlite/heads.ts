import { encode } from "../encoding.js";
import { type HeadRow, indexedColumns } from "../head-row.js";
import type { Connection } from "./connection.js";

export function findSession(connection: Connection, sessionId: string): { key: number; head: string } | undefined {
  return connection.get("SELECT key, head FROM sessions WHERE id = ?", encode(sessionId));
}

/** Returns the session's key. */
export function insertHead(connection: Connection, sessionId: string, row: HeadRow): number {
  const key = connection.insert(
    "INSERT INTO sessions VALUES (NULL, ?, @workflow, @status, @principal, @parent, @created, @updated, @wake, @head)",
    encode(sessionId),
    row,
  );
  enterInboxes(connection, key, row);
  return key;
}

export function updateHead(connection: Connection, key: number, before: HeadRow, row: HeadRow): void {
  // SQLite rewrites every index on a column that is set, even to the value that it has.
  let assignments = "head = @head";
  for (const column of indexedColumns) {
    if (row[column] !== before[column]) assignments += `, ${column} = @${column}`;
  }
  connection.run(`UPDATE sessions SET ${assignments} WHERE key = ?`, key, row);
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
