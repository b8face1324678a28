import pg from "pg";
import { ConfigurationError } from "../../base/errors.js";
import { decode, encode, encodeOptional, filterFor } from "../encoding.js";
import { checkPosition } from "../paging.js";
import type { QueuedFiring, SessionStore } from "../port.js";
import { Claims } from "./claims.js";
import { Database } from "./database.js";
import { figureStore } from "./figures.js";
import { blobColumns } from "./held-claim.js";
import { listSessions, sessionsContaining } from "./list-sessions.js";
import { namedValues } from "./named-values.js";
import type { PostgresStoreOptions } from "./options.js";
import { outbox } from "./outbox.js";
import { Owner } from "./owner.js";
import { PostgresRelay } from "./relay.js";
import { Watchers } from "./watchers.js";

const poolSize = 8;
const defaultLeaseMs = 10_000;
const shortestLeaseMs = 500;
/** The longest delay that a timer takes. */
const longestLeaseMs = 2 ** 31 - 1;

/** What the cluster's engine needs beyond the port. */
export interface PostgresStore extends SessionStore {
  readonly dialect: "postgres";
  readonly url: string;
  readonly database: Database;
  readonly owner: Owner;
  readonly relay: PostgresRelay;
  /** The password, for the keys of private contexts. */
  secret(): string | undefined;
}

const selectCommits = `
  SELECT length, records FROM archmax.sessions JOIN archmax.log ON session = key
  WHERE id = $1 AND length > $2::bigint ORDER BY length`;

const selectAbandoned = `
  SELECT id FROM (SELECT id FROM archmax.sessions WHERE status = 'running' UNION SELECT session FROM archmax.firings) work
  WHERE NOT EXISTS (SELECT FROM archmax.tickets WHERE session = work.id AND archmax.is_alive(owner))`;

/** A dead holder's death is not in the table until somebody evicts it. */
const selectDeaths = `
  SELECT (SELECT count(*)::int FROM archmax.deaths WHERE session = $1)
    + (SELECT count(*)::int FROM archmax.tickets WHERE session = $1 AND granted AND NOT archmax.is_alive(owner)) AS count`;

const deleteTickets = "SELECT archmax.leave($1, array(SELECT serial FROM archmax.tickets WHERE owner = $1))";

const leftUntilVacuum =
  "No query can reach the deleted rows, but PostgreSQL keeps their text in its files until VACUUM FULL has rewritten " +
  "the tables of the schema 'archmax', and in its WAL, replicas and backups until those are replaced. " +
  "The jobs in 'archmax_dbos' keep a session's id until five minutes after they have run.";

/** Nothing is read or created until the store is used. */
export function createPostgresStore({ url, leaseMs = defaultLeaseMs }: PostgresStoreOptions): PostgresStore {
  if (!(Number.isInteger(leaseMs) && leaseMs >= shortestLeaseMs && leaseMs <= longestLeaseMs)) {
    throw new ConfigurationError(
      `The store's lease must be a whole number of milliseconds from ${shortestLeaseMs} to ${longestLeaseMs}, not ${leaseMs}.`,
    );
  }
  const database = new Database(url, poolSize);
  const owner = new Owner(database, leaseMs);
  const watchers = new Watchers(database);
  const claims = new Claims(database, owner, (sessionId) => watchers.tell(sessionId));
  const relay = new PostgresRelay(database, owner);
  let closing: Promise<void> | undefined;

  async function queued(sessionId: string, limit?: number): Promise<QueuedFiring[]> {
    const sql = "SELECT id, body FROM archmax.firings WHERE session = $1 ORDER BY number LIMIT $2";
    const rows = await database.query<{ id: string; body: string }>(sql, [encode(sessionId), limit]);
    return rows.map(({ id, body }) => ({ id: decode(id), sessionId, body: JSON.parse(body) }));
  }

  async function close(): Promise<void> {
    // Writes that were already asked for finish first. Tickets that were left would be counted as deaths.
    await database.close({ text: deleteTickets, values: [owner.id] });
    claims.close();
    await Promise.all([owner.close(), relay.close()]);
  }

  return {
    dialect: "postgres",
    url,
    database,
    owner,
    claim: (sessionId, options) => claims.claim(sessionId, options?.signal),
    async requestCancel(sessionId, by) {
      const sql = "UPDATE archmax.tickets SET cancels = cancels + 1, canceller = $2 WHERE session = $1 AND granted";
      await database.query(sql, [encode(sessionId), encodeOptional(by)]);
    },
    async head(sessionId) {
      const sql = "SELECT head FROM archmax.sessions WHERE id = $1";
      const [row] = await database.query<{ head: string }>(sql, [encode(sessionId)]);
      return row && JSON.parse(row.head);
    },
    async read(sessionId, from = 0) {
      checkPosition(from);
      const rows = await database.query<{ length: number; records: string }>(selectCommits, [encode(sessionId), from]);
      // The first commit may begin before `from`.
      return rows.flatMap(({ length, records }): unknown[] => JSON.parse(records).slice(from - length));
    },
    async readBlob(hash) {
      const [row] = await database.query<{ bytes: Buffer }>("SELECT bytes FROM archmax.blobs WHERE hash = $1", [hash]);
      return row && new Uint8Array(row.bytes.buffer, row.bytes.byteOffset, row.bytes.byteLength);
    },
    list: (query) => listSessions(database, query),
    containing: (texts) => sessionsContaining(database, texts),
    purge: async ({ mayWait }) => (mayWait ? undefined : leftUntilVacuum),
    async enqueue({ id, sessionId, body, workflow, sender }, blobs) {
      const values = [encode(id), encode(sessionId), JSON.stringify(body ?? null), ...blobColumns(blobs)];
      const countedUnder = [encodeOptional(workflow), encodeOptional(sender)];
      // A worker may take the firing off the queue before a second try, which would then queue it again.
      await database.query("SELECT archmax.enqueue($1, $2, $3, $4, $5, $6, $7)", [...values, ...countedUnder], {
        once: true,
      });
    },
    nextQueued: async (sessionId) => (await queued(sessionId, 1))[0],
    queued: (sessionId) => queued(sessionId),
    async queueLength(of) {
      const { where, values } = filterFor(of, "$1");
      const [row] = await database.query<{ count: number }>(
        `SELECT count(*)::int FROM archmax.firings ${where}`,
        values,
      );
      return row?.count ?? 0;
    },
    abandoned: async () => (await database.query<{ id: string }>(selectAbandoned)).map(({ id }) => decode(id)),
    async deaths(sessionId) {
      const [row] = await database.query<{ count: number }>(selectDeaths, [encode(sessionId)]);
      return row?.count ?? 0;
    },
    async exceededBy(tally) {
      const sql = "SELECT archmax.exceeded_by($1) AS exceeded";
      const [row] = await database.query<{ exceeded: number | null }>(sql, [JSON.stringify(tally)]);
      return row?.exceeded ?? undefined;
    },
    watch: (sessionId, onAppend) => watchers.watch(sessionId, onAppend),
    relay,
    // A client that never connects reads the password as the pool's do, from the URL or the environment.
    secret: () => new pg.Client(database.config).password ?? undefined,
    values: namedValues(database),
    outbox: outbox(database),
    figures: figureStore(database),
    close: () => (closing ??= close()),
  };
}
