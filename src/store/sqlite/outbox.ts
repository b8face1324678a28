import { encode } from "../encoding.js";
import type { NewNotice, Outbox, StoredNotice } from "../port.js";
import type { Connection } from "./connection.js";
import type { Database } from "./database.js";

const selectNotices = "SELECT number, id, receiver, body, created AS createdAt FROM notices WHERE receiver = ?";

/** Only the oldest notice of a session for a receiver has a `due`, which keeps each session's in order. */
export function addNotices(connection: Connection, sessionId: string, notices: readonly NewNotice[]): void {
  const sql = `
    INSERT INTO notices (id, receiver, session, body, created, due) VALUES (:id, :receiver, :session, :body, :createdAt,
      CASE WHEN NOT EXISTS (SELECT 1 FROM notices WHERE session = :session AND receiver = :receiver) THEN :createdAt END)`;
  for (const notice of notices) connection.run(sql, { ...notice, session: encode(sessionId) });
}

export function deleteNotices(connection: Connection, sessionId: string): void {
  connection.run("DELETE FROM notices WHERE session = ?", encode(sessionId));
}

export function noticesOf(connection: Connection, sessionId: string): NewNotice[] {
  const sql = "SELECT id, receiver, body, created AS createdAt FROM notices WHERE session = ? ORDER BY number";
  return connection.all<NewNotice>(sql, encode(sessionId));
}

/** None of these writes waits for the disk: after a power loss a notice is at worst sent again. */
export function outbox(database: Database): Outbox {
  return {
    async take(receiver, most, { now, until, latest }) {
      // Asked for both ends at once, SQLite would sort the whole backlog each time.
      const due = (connection: Connection): StoredNotice[] => {
        const first = connection.all<StoredNotice>(
          `${selectNotices} AND due <= ? ORDER BY due LIMIT ?`,
          receiver,
          now,
          most,
        );
        const room = most - first.length;
        return first.concat(
          connection.all(`${selectNotices} AND due > ? ORDER BY due LIMIT ?`, receiver, latest, room),
        );
      };
      if (!(await database.read(due))?.length) return [];
      return database.write("volatile", (connection) => {
        const taken = due(connection);
        for (const { number } of taken) connection.run("UPDATE notices SET due = ? WHERE number = ?", until, number);
        return taken;
      });
    },
    putOff: (number, due) =>
      database.write("volatile", (connection) => {
        connection.run("UPDATE notices SET due = ? WHERE number = ?", due, number);
      }),
    remove: (number) =>
      database.write("volatile", (connection) => {
        const gone = connection.get("DELETE FROM notices WHERE number = ? RETURNING session, receiver", number);
        const next = "SELECT min(number) FROM notices WHERE session = :session AND receiver = :receiver";
        if (gone) connection.run(`UPDATE notices SET due = created WHERE number = (${next})`, gone);
      }),
    async dropOthers(receivers, before) {
      const others = "FROM notices WHERE created < ? AND receiver NOT IN (SELECT value FROM json_each(?))";
      const values = [before, JSON.stringify(receivers)];
      if (!(await database.read((connection) => connection.get(`SELECT 1 ${others}`, ...values)))) return;
      const lines = `SELECT session, receiver ${others}`;
      await database.write("volatile", (connection) =>
        connection.run(`DELETE FROM notices WHERE (session, receiver) IN (${lines})`, ...values),
      );
    },
  };
}
