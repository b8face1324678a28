import { decode, encode, inboxesFor } from "../encoding.js";
import { checkLimit, pageOf, type RankedHead, rankColumns, readCursor } from "../paging.js";
import type { SessionQuery, SessionStore } from "../port.js";
import { rarestRange, readSearch, type WordRange } from "../search.js";
import type { Database } from "./database.js";

const selectWords = (from: string, to: string): string =>
  `SELECT session FROM archmax.words WHERE word BETWEEN ${from} AND ${to}`;

async function countWords(database: Database, { from, to }: WordRange, most: number): Promise<number> {
  const sql = `SELECT count(*)::int FROM (${selectWords("$1", "$2")} ORDER BY word LIMIT $3) few`;
  const [row] = await database.query<{ count: number }>(sql, [from, to, most]);
  return row?.count ?? 0;
}

export async function listSessions(database: Database, query: SessionQuery): ReturnType<SessionStore["list"]> {
  const { order = "newest", limit, workflow, statuses, principal, parentSessionId } = query;
  const inboxes = inboxesFor(query);
  checkLimit(limit);
  const after = query.cursor === undefined ? undefined : readCursor(query.cursor, order);
  const search = readSearch(query.search);
  const rarest = search && (await rarestRange(search, (range, most) => countWords(database, range, most)));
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
    query.attention && "attention IS NOT NULL",
    query.unindexed && "search IS NULL",
    rarest && `key = ANY (ARRAY(${selectWords(bind(rarest.from), bind(rarest.to))}))`,
    ...(search?.phrases ?? []).map((phrase) => `strpos(search, ${bind(phrase)}) > 0`),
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

const selectFirings = "SELECT session FROM archmax.firings WHERE body LIKE ALL ($1)";
const selectLogs = `
  SELECT key, id, (SELECT true FROM archmax.log WHERE session = key AND records LIKE ALL ($1) LIMIT 1) AS holds
  FROM archmax.sessions WHERE key > $2 ORDER BY key LIMIT 1000`;

/** Reads every log, a few at a time so that no statement is long. */
export async function sessionsContaining(database: Database, texts: readonly string[]): Promise<string[]> {
  const patterns = texts.map((text) => `%${text.replace(/[\\%_]/g, "\\$&")}%`);
  // The queue goes first, so that a firing which is taken meanwhile is found in its log.
  const found = new Set(
    (await database.query<{ session: string }>(selectFirings, [patterns])).map((row) => row.session),
  );
  for (let after: string | undefined = "0"; after !== undefined; ) {
    const page: { key: string; id: string; holds: true | null }[] = await database.query(selectLogs, [patterns, after]);
    for (const { id, holds } of page) if (holds) found.add(id);
    after = page.at(-1)?.key;
  }
  return Array.from(found, decode);
}
