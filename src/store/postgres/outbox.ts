import type { Outbox, StoredNotice } from "../port.js";
import type { Database } from "./database.js";

const takeDue = `
  UPDATE archmax.notices SET due = $4 WHERE number IN (
    SELECT number FROM archmax.notices WHERE receiver = $1 AND (due <= $3 OR due > $5)
    ORDER BY due LIMIT $2 FOR UPDATE SKIP LOCKED)
  RETURNING number::float8, id, receiver, body, created AS "createdAt"`;

const dropOthers = `
  DELETE FROM archmax.notices WHERE (session, receiver) IN (
    SELECT session, receiver FROM archmax.notices WHERE created < $2 AND receiver <> ALL ($1))`;

export function outbox(database: Database): Outbox {
  const run = async (sql: string, ...values: unknown[]): Promise<void> => void (await database.query(sql, values));
  return {
    take: (receiver, most, { now, until, latest }) =>
      database.query<StoredNotice>(takeDue, [receiver, most, now, until, latest]),
    putOff: (number, due) => run("UPDATE archmax.notices SET due = $2 WHERE number = $1", number, due),
    remove: (number) => run("SELECT archmax.remove_notice($1)", number),
    dropOthers: (receivers, before) => run(dropOthers, receivers, before),
  };
}
