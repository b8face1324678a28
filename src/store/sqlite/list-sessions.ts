import { encodeOptional, inboxesFor } from "../encoding.js";
import { checkLimit, type Order, pageOf, type RankedHead, rankColumns, readCursor } from "../paging.js";
import type { SessionHead, SessionQuery, SessionStatus } from "../port.js";
import type { Database } from "./database.js";

const allStatuses = Object.keys({
  running: true,
  awaiting_decision: true,
  awaiting_input: true,
  completed: true,
  failed: true,
  rejected: true,
} satisfies Record<SessionStatus, true>);

/** Where to look. Each of `ranges` is a stretch of an index, and SQLite merges them, reading only what the page needs. */
interface Plan {
  from: string;
  /** The table whose columns give the order. */
  orderedBy: "sessions" | "inboxes";
  ranges: string[];
}

export async function listSessions(
  database: Database,
  query: SessionQuery,
): Promise<{ heads: SessionHead[]; next?: string }> {
  const { order = "newest", limit } = query;
  checkLimit(limit);
  const parameters = {
    workflow: encodeOptional(query.workflow),
    principal: encodeOptional(query.principal),
    parent: encodeOptional(query.parentSessionId ?? undefined),
    ...Object.fromEntries((inboxesFor(query) ?? []).map((inbox, index) => [`inbox${index}`, inbox])),
    dueBy: query.dueBy,
    updatedBefore: query.updatedBefore,
    limit: limit + 1,
    ...(query.cursor === undefined ? {} : readCursor(query.cursor, order)),
  };
  const statuses = allStatuses.filter((status) => query.statuses?.some((wanted) => wanted === status) ?? true);
  const page = await database.read((connection) => {
    if (statuses.length === 0) return undefined;
    const sql = statementFor(query, order, statuses);
    return pageOf(connection.all<RankedHead>(sql, parameters), order, limit);
  });
  return page ?? { heads: [] };
}

function statementFor(query: SessionQuery, order: Order, statuses: string[]): string {
  const { from, orderedBy, ranges } = planFor(query, order, statuses);
  const rank = `${order === "due" ? "sessions" : orderedBy}.${rankColumns[order]}`;
  const key = `${orderedBy}.key`;
  const filters = [
    query.workflow !== undefined && `${orderedBy}.workflow = @workflow`,
    query.principal !== undefined && "principal = @principal",
    query.parentSessionId === null && "parent IS NULL",
    typeof query.parentSessionId === "string" && "parent = @parent",
    query.dueBy !== undefined && "wake <= @dueBy",
    query.updatedBefore !== undefined && `${orderedBy}.updated < @updatedBefore`,
    order === "due" && "wake IS NOT NULL",
    query.cursor !== undefined && `(${rank}, ${key}) ${order === "newest" ? "<" : ">"} (@rank, @key)`,
  ].filter((filter) => filter !== false);
  const selects = ranges.map(
    (range) => `SELECT head, ${rank} AS rank, ${key} AS key FROM ${from} WHERE ${[range, ...filters].join(" AND ")}`,
  );
  const direction = order === "newest" ? "DESC" : "ASC";
  // A session may be in several of one person's inboxes.
  const union = orderedBy === "inboxes" ? " UNION " : " UNION ALL ";
  return `${selects.join(union)} ORDER BY 2 ${direction}, 3 ${direction} LIMIT @limit`;
}

/** The index is named, because the store keeps no statistics from which SQLite could choose well. */
function planFor(query: SessionQuery, order: Order, statuses: string[]): Plan {
  const anyStatus = `status IN ('${statuses.join("', '")}')`;
  const ranked = order === "waiting" ? "updated" : "created";
  const through = (index: string, ranges = [anyStatus]): Plan => ({
    from: `sessions INDEXED BY sessions_by_${index}`,
    orderedBy: "sessions",
    ranges,
  });

  const inboxes = inboxesFor(query);
  if (inboxes) {
    return {
      from: `inboxes INDEXED BY inboxes_by_${ranked} CROSS JOIN sessions ON sessions.key = inboxes.key`,
      orderedBy: "inboxes",
      ranges: inboxes.map((_, index) => `inbox = @inbox${index} AND ${anyStatus}`),
    };
  }
  if (typeof query.parentSessionId === "string") return through("parent");
  if (order === "due" || query.dueBy !== undefined) return through("wake");
  if (order === "newest" && query.statuses === undefined) {
    if (query.principal !== undefined) return through("principal");
    if (query.workflow !== undefined) return through("workflow");
  }
  const eachStatus = statuses.map((status) => `status = '${status}'`);
  return through(ranked, eachStatus);
}
