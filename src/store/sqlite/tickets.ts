import { decode, encode } from "../encoding.js";
import type { Connection } from "./connection.js";

/** A place in a session's line. The ticket at the front holds the session. */
export interface TicketRow {
  owner: string;
  serial: number;
  /** How often its holder has been asked to stop. */
  cancels: number;
}

export function frontTicket(connection: Connection, sessionId: string): TicketRow | undefined {
  const sql = "SELECT owner, serial, cancels FROM tickets WHERE session = ? ORDER BY place LIMIT 1";
  return connection.get(sql, encode(sessionId));
}

export function ticketsOf(connection: Connection, owner: string): TicketRow[] {
  return connection.all("SELECT owner, serial, cancels FROM tickets WHERE owner = ?", owner);
}

export function ticketOwners(connection: Connection): string[] {
  return connection.all<{ owner: string }>("SELECT DISTINCT owner FROM tickets").map((row) => row.owner);
}

export function addTicket(connection: Connection, sessionId: string, owner: string, serial: number): void {
  const session = encode(sessionId);
  connection.run(
    "INSERT INTO tickets VALUES (?, (SELECT coalesce(max(place), 0) + 1 FROM tickets WHERE session = ?), ?, ?, 0)",
    session,
    session,
    owner,
    serial,
  );
}

export function removeTicket(connection: Connection, sessionId: string, owner: string, serial: number): void {
  const session = encode(sessionId);
  // The inner query stops at the ticket, which is nearly always the first, however long the line is.
  connection.run(
    `DELETE FROM tickets WHERE session = ? AND place =
       (SELECT place FROM tickets WHERE session = ? AND owner = ? AND serial = ? ORDER BY place LIMIT 1)`,
    session,
    session,
    owner,
    serial,
  );
}

/** Removes an owner's tickets from one line, or with no session from all. */
export function removeOwner(connection: Connection, owner: string, sessionId?: string): void {
  if (sessionId === undefined) connection.run("DELETE FROM tickets WHERE owner = ?", owner);
  else connection.run("DELETE FROM tickets WHERE session = ? AND owner = ?", encode(sessionId), owner);
}

export function cancelFrontTicket(connection: Connection, sessionId: string): void {
  connection.run(
    `UPDATE tickets SET cancels = cancels + 1
     WHERE session = @session AND place = (SELECT min(place) FROM tickets WHERE session = @session)`,
    { session: encode(sessionId) },
  );
}

/** The sessions that have work left and no live ticket. */
export function abandonedSessions(connection: Connection, isLive: (ticket: TicketRow) => boolean): string[] {
  const rows = connection.all<{ id: string } & (TicketRow | { owner: null })>(
    `SELECT id, owner, serial, cancels
     FROM (SELECT id FROM sessions WHERE status = 'running' UNION ALL SELECT DISTINCT session FROM firings)
     LEFT JOIN tickets ON session = id`,
  );
  const abandoned = new Set(rows.map((row) => row.id));
  for (const row of rows) {
    if (row.owner !== null && isLive(row)) abandoned.delete(row.id);
  }
  return Array.from(abandoned, decode);
}
