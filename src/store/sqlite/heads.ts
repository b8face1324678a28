import type { SessionHead } from "../port.js";
import type { Connection } from "./connection.js";
import { encode, encodeOptional } from "./schema.js";

/** The inbox that holds every session at a human state. A person's own inbox is their name, which is in quotes. */
export const wholeInbox = "all";
/** The inbox of the sessions that name no approvers. */
export const openInbox = "open";

const indexedColumns = ["workflow", "status", "principal", "parent", "created", "updated", "wake"] as const;

/** A head as it is stored. */
export type HeadRow = Record<(typeof indexedColumns)[number], string | number | null> & {
  head: string;
  inboxes: string[];
};

export function rowOf(head: SessionHead): HeadRow {
  return {
    workflow: encode(head.workflow),
    status: head.status,
    principal: encodeOptional(head.principal),
    parent: encodeOptional(head.parentSessionId),
    created: head.createdAt,
    updated: head.updatedAt,
    wake: head.wakeAt ?? null,
    head: JSON.stringify(head),
    inboxes: inboxesOf(head.approvers),
  };
}

function inboxesOf(approvers: string[] | undefined): string[] {
  if (!approvers) return [];
  return approvers.length === 0 ? [wholeInbox, openInbox] : [wholeInbox, ...new Set(approvers.map(encode))];
}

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
