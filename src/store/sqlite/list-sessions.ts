import { setImmediate } from "node:timers/promises";
import { decode, encodeOptional, inboxesFor } from "../encoding.js";
import { checkLimit, type Order, pageOf, type RankedHead, rankColumns, readCursor } from "../paging.js";
import type { SessionHead, SessionQuery, SessionStatus } from "../port.js";
import { rarestRange, readSearch, type Search, type WordRange } from "../search.js";
import type { Database } from "./database.js";

const allStatuses = Object.keys({
  running: true,
  awaiting_decision: true,
  awaiting_input: true,
  completed: true,
  failed: true,
  rejected: true,
} satisfies Record<SessionStatus, true>);

const selectWords = "SELECT key FROM words WHERE word BETWEEN @from AND @to";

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
  const search = readSearch(query.search);
  const rarest = search && (await rarestRange(search, (range, most) => countWords(database, range, most)));
  const parameters = {
    ...rarest,
    ...Object.fromEntries((search?.phrases ?? []).map((phrase, index) => [`phrase${index}`, phrase])),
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
    const sql = statementFor(query, order, planFor(query, order, statuses, rarest !== undefined), search);
    return pageOf(connection.all<RankedHead>(sql, parameters), order, limit);
  });
  return page ?? { heads: [] };
}

async function countWords(database: Database, range: WordRange, most: number): Promise<number> {
  const sql = `SELECT count(*) AS count FROM (${selectWords} LIMIT @most)`;
  return (await database.read((connection) => connection.get<{ count: number }>(sql, { ...range, most })))?.count ?? 0;
}

function statementFor(query: SessionQuery, order: Order, { from, orderedBy, ranges }: Plan, search?: Search): string {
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
    query.attention === true && "attention IS NOT NULL",
    query.unindexed === true && "search IS NULL",
    ...(search?.phrases ?? []).map((_, index) => `instr(search, @phrase${index})`),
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
function planFor(query: SessionQuery, order: Order, statuses: string[], hasRareWord: boolean): Plan {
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
  if (hasRareWord)
    return {
      from: "sessions NOT INDEXED",
      orderedBy: "sessions",
      ranges: [`key IN (${selectWords}) AND ${anyStatus}`],
    };
  if (typeof query.parentSessionId === "string") return through("parent");
  if (query.unindexed) return through("unindexed");
  if (query.attention) return through("attention");
  if (order === "due" || query.dueBy !== undefined) return through("wake");
  if (order === "newest" && query.statuses === undefined) {
    if (query.principal !== undefined) return through("principal");
    if (query.workflow !== undefined) return through("workflow");
  }
  const eachStatus = statuses.map((status) => `status = '${status}'`);
  return through(ranked, eachStatus);
}

const sessionsAtOnce = 200;

/** Reads every log, a few at a time so that other work goes on. */
export async function sessionsContaining(database: Database, texts: readonly string[]): Promise<string[]> {
  const holdsAll = (column: string): string => texts.map(() => `instr(${column}, ?)`).join(" AND ");
  const all = async <Row>(sql: string, ...more: number[]): Promise<Row[]> =>
    (await database.read((connection) => connection.all<Row>(sql, ...texts, ...more))) ?? [];
  const selectPage = `
    SELECT key, id, EXISTS (
      SELECT 1 FROM log WHERE address BETWEEN key << 32 AND (key << 32) | 0xffffffff AND ${holdsAll("records")}
    ) AS holds FROM sessions WHERE key > ? ORDER BY key LIMIT ${sessionsAtOnce}`;

  // The queue goes first, so that a firing which is taken meanwhile is found in its log.
  const queued = await all<{ session: string }>(`SELECT session FROM firings WHERE ${holdsAll("body")}`);
  const found = new Set(queued.map(({ session }) => session));
  for (let after: number | undefined = 0; after !== undefined; await setImmediate()) {
    const page: { key: number; id: string; holds: number }[] = await all(selectPage, after);
    for (const { id, holds } of page) if (holds) found.add(id);
    after = page.at(-1)?.key;
  }
  return Array.from(found, decode);
}
