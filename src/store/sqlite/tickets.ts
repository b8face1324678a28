import { decode, encode, encodeOptional } from "../encoding.js";
import type { Connection } from "./connection.js";

/** A place in a session's line. The ticket at the front holds the session. */
export interface TicketRow {
  owner: string;
  serial: number;
  /** How often its holder has been asked to stop. */
  cancels: number;
  /** Who asked last, if they were named. */
  canceller: string | null;
}

const isFront = "session = @session AND place = (SELECT min(place) FROM tickets WHERE session = @session)";

export function frontTicket(connection: Connection, sessionId: string): TicketRow | undefined {
  const sql = "SELECT owner, serial, cancels, canceller FROM tickets WHERE session = ? ORDER BY place LIMIT 1";
  return connection.get(sql, encode(sessionId));
}

/** The fence, which every commit passes. */
export function isAtFront(connection: Connection, sessionId: string, owner: string, serial: number): boolean {
  const sql = "SELECT owner = ? AND serial = ? FROM tickets WHERE session = ? ORDER BY place LIMIT 1";
  return connection.value(sql, owner, serial, encode(sessionId)) === 1;
}

export function holderOf(connection: Connection, sessionId: string): TicketRow | undefined {
  const sql = "SELECT owner, serial, cancels, canceller FROM tickets WHERE session = ? AND granted";
  return connection.get(sql, encode(sessionId));
}

export function ticketsOf(connection: Connection, owner: string): TicketRow[] {
  return connection.all("SELECT owner, serial, cancels, canceller FROM tickets WHERE owner = ?", owner);
}

export function ticketOwners(connection: Connection): string[] {
  return connection.all<{ owner: string }>("SELECT DISTINCT owner FROM tickets").map((row) => row.owner);
}

export function addTicket(connection: Connection, sessionId: string, owner: string, serial: number): void {
  const session = encode(sessionId);
  connection.run(
    "INSERT INTO tickets VALUES (?, (SELECT coalesce(max(place), 0) + 1 FROM tickets WHERE session = ?), ?, ?, 0, NULL, 0)",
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

export function grantFrontTicket(connection: Connection, sessionId: string): void {
  connection.run(`UPDATE tickets SET granted = 1 WHERE ${isFront}`, { session: encode(sessionId) });
}

/** Removes a dead owner's tickets from one line, or with no session from all, and counts a death for each that it held. */
export function evictOwner(connection: Connection, owner: string, sessionId?: string): void {
  const evicted = connection.all<{ session: string; granted: number }>(
    `DELETE FROM tickets WHERE owner = @owner ${sessionId === undefined ? "" : "AND session = @session"} RETURNING session, granted`,
    { owner, session: encodeOptional(sessionId) },
  );
  for (const { session, granted } of evicted) {
    if (granted)
      connection.run("INSERT INTO deaths VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1", session);
  }
}

export function deathsOf(connection: Connection, sessionId: string): number {
  return connection.get<{ count: number }>("SELECT count FROM deaths WHERE session = ?", encode(sessionId))?.count ?? 0;
}

export function forgetDeaths(connection: Connection, sessionId: string): void {
  connection.run("DELETE FROM deaths WHERE session = ?", encode(sessionId));
}

export function cancelFrontTicket(connection: Connection, sessionId: string, by: string | undefined): void {
  connection.run(`UPDATE tickets SET cancels = cancels + 1, canceller = @by WHERE ${isFront}`, {
    session: encode(sessionId),
    by: encodeOptional(by),
  });
}

/** The sessions that have work left and no live ticket. */
export function abandonedSessions(connection: Connection, isLive: (ticket: TicketRow) => boolean): string[] {
  const rows = connection.all<{ id: string } & (TicketRow | { owner: null })>(
    `SELECT id, owner, serial, cancels, canceller
     FROM (SELECT id FROM sessions WHERE status = 'running' UNION ALL SELECT DISTINCT session FROM firings)
     LEFT JOIN tickets ON session = id`,
  );
  const abandoned = new Set(rows.map((row) => row.id));
  for (const row of rows) {
    if (row.owner !== null && isLive(row)) abandoned.delete(row.id);
  }
  return Array.from(abandoned, decode);
}

/** SQLite syncs only a transaction that has changed something, so one with nothing else to store changes this. */
export function touchTicket(connection: Connection, sessionId: string, owner: string, serial: number): void {
  const sql = "UPDATE tickets SET granted = granted + 1 WHERE session = ? AND owner = ? AND serial = ?";
  connection.run(sql, encode(sessionId), owner, serial);
}
