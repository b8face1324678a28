import { decode, encode, encodeOptional, filterFor } from "../encoding.js";
import type { Blob, CountedUnder, QueuedFiring, QueuePart } from "../port.js";
import { dropBlobs, referToBlobs } from "./blobs.js";
import type { Connection } from "./connection.js";

export function enqueue(connection: Connection, firing: QueuedFiring & CountedUnder, blobs: readonly Blob[]): void {
  const id = encode(firing.id);
  if (connection.get("SELECT 1 FROM firings WHERE id = ?", id)) return;
  const body = JSON.stringify(firing.body ?? null);
  const columns = [id, encode(firing.sessionId), body, encodeOptional(firing.workflow), encodeOptional(firing.sender)];
  const number = connection.insert("INSERT INTO firings VALUES (NULL, ?, ?, ?, ?, ?)", ...columns);
  referToBlobs(connection, -number, blobs);
}

export function dequeue(connection: Connection, sessionId: string, id: string): void {
  const sql = "DELETE FROM firings WHERE id = ? AND session = ? RETURNING number";
  const removed = connection.all<{ number: number }>(sql, encode(id), encode(sessionId));
  for (const { number } of removed) dropBlobs(connection, -number);
}

export function countFirings(connection: Connection, of: QueuePart | undefined): number | undefined {
  const { where, values } = filterFor(of, "?");
  return connection.get<{ count: number }>(`SELECT count(*) AS count FROM firings ${where}`, ...values)?.count;
}

export function oldestFiring(connection: Connection, sessionId: string): QueuedFiring | undefined {
  const sql = "SELECT id, body FROM firings WHERE session = ? ORDER BY number LIMIT 1";
  const row = connection.get<{ id: string; body: string }>(sql, encode(sessionId));
  return row && { id: decode(row.id), sessionId, body: JSON.parse(row.body) };
}

/** The number of the session's newest waiting firing, or 0. Any firing queued later has a higher one. */
export function newestFiring(connection: Connection, sessionId: string): number {
  const sql = "SELECT number FROM firings WHERE session = ? ORDER BY number DESC LIMIT 1";
  return connection.get<{ number: number }>(sql, encode(sessionId))?.number ?? 0;
}

export function firingsUpTo(connection: Connection, sessionId: string, number: number): QueuedFiring[] {
  if (number === 0) return [];
  return connection
    .all<{ id: string; body: string }>(
      "SELECT id, body FROM firings WHERE session = ? AND number <= ? ORDER BY number",
      encode(sessionId),
      number,
    )
    .map((row) => ({ id: decode(row.id), sessionId, body: JSON.parse(row.body) }));
}
