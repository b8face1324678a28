import { encode, inboxesFor } from "../encoding.js";
import { checkLimit, pageOf, type RankedHead, rankColumns, readCursor } from "../paging.js";
import type { SessionQuery, SessionStore } from "../port.js";
import type { Database } from "./database.js";

export async function listSessions(database: Database, query: SessionQuery): ReturnType<SessionStore["list"]> {
  const { order = "newest", limit, workflow, statuses, principal, parentSessionId } = query;
  const inboxes = inboxesFor(query);
  checkLimit(limit);
  const after = query.cursor === undefined ? undefined : readCursor(query.cursor, order);
  const rank = rankColumns[order];
  const [direction, beyond] = order === "newest" ? ["DESC", "<"] : ["ASC", ">"];
  const values: unknown[] = [];
  const bind = (value: unknown): string => `$${values.push(value)}`;

  const filters = [
    workflow !== undefined && `workflow = ${bind(encode(workflow))}`,
    principal !== undefined && `principal = ${bind(encode(principal))}`,
    // With one status, its index gives the order too.
    statuses?.length === 1 ? `status = ${bind(statuses[0])}` : statuses && `status = ANY (${bind(statuses)})`,
    parentSessionId === null && "parent IS NULL",
    typeof parentSessionId === "string" && `parent = ${bind(encode(parentSessionId))}`,
    inboxes && `inboxes IS NOT NULL AND inboxes && ${bind(inboxes)}`,
    query.dueBy !== undefined && `wake <= ${bind(query.dueBy)}`,
    query.updatedBefore !== undefined && `updated < ${bind(query.updatedBefore)}`,
    after && `(${rank}, key) ${beyond} (${bind(after.rank)}, ${bind(after.key)})`,
    `${rank} IS NOT NULL`,
  ].filter((filter) => typeof filter === "string");

  const rows = await database.query<RankedHead>(
    `SELECT head, ${rank} AS rank, key::float8 FROM archmax.sessions WHERE ${filters.join(" AND ")}
     ORDER BY ${rank} ${direction}, sessions.key ${direction} LIMIT ${bind(limit + 1)}`,
    values,
    { replan: true },
  );
  return pageOf(rows, order, limit);
}
