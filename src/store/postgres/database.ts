import { setTimeout } from "node:timers/promises";
import type pg from "pg";
import { uptimeMs } from "../../base/uptime.js";
import { closed, newerFormat, StoreError, StoreFormatError } from "../errors.js";
import { codeOf, explain, isConflict, isDisconnect, locationOf } from "./failures.js";
import { openPool } from "./pool.js";
import { checkPooler } from "./pooler.js";
import { locks, storeMigrations } from "./schema.js";

export const retryPauseMs = 200;
/** Long enough for a restart or a failover. The attempts are counted too, in case the time went on a stall of ours. */
const patience = { ms: 60_000, attempts: 10 };

export interface QueryOptions {
  /** Plans the statement for these very values, instead of preparing it once for each connection. */
  replan?: boolean;
  /** The statement must not be sent again when its answer is lost. */
  once?: boolean;
}

/** Connects and migrates when it is first needed, and rides out a restart of the server. */
export class Database {
  readonly location: string;
  readonly config: pg.ClientConfig;
  readonly #pool: pg.Pool;
  readonly #names = new Map<string, string>();
  readonly #running = new Set<Promise<unknown>>();
  #ready: Promise<void> | undefined;
  /** Until then a failure to connect is more likely a wrong URL than an outage, and is reported at once. */
  #hasConnected = false;
  #closed = false;

  constructor(url: string, poolSize: number) {
    this.location = locationOf(url);
    this.config = {
      connectionString: url,
      fallback_application_name: "archmax",
      connectionTimeoutMillis: 5_000,
      query_timeout: 120_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    };
    this.#pool = openPool(this.config, poolSize);
  }

  get isClosed(): boolean {
    return this.#closed;
  }

  /** Runs one statement, which is a transaction of its own. */
  query<Row extends object>(sql: string, values: unknown[] = [], options: QueryOptions = {}): Promise<Row[]> {
    const name = options.replan ? undefined : this.#nameOf(sql);
    return this.#track(async () => {
      await this.#prepare();
      return this.#attempt(async (client) => (await client.query<Row>({ name, text: sql, values })).rows, options.once);
    });
  }

  /** Brings a further part of the schema up to date, after the store's own. */
  migrate(part: string, migrations: readonly string[]): Promise<void> {
    return this.#track(async () => {
      await this.#prepare();
      await this.#attempt((client) => migrate(client, this.location, part, migrations));
    });
  }

  /** Finishes the statements that were already asked for, and then tries `last` once. */
  async close(last?: pg.QueryConfig): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#running);
    if (last && this.#hasConnected) await this.#pool.query(last).catch(() => {});
    await this.#pool.end();
  }

  #prepare(): Promise<void> {
    this.#ready ??= this.#attempt(async (client) => {
      await checkServer(client, this.location);
      await checkPooler(client, this.config, this.location);
      await migrate(client, this.location, "store", storeMigrations);
    }).catch((error) => {
      this.#ready = undefined;
      throw error;
    });
    return this.#ready;
  }

  async #track<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#closed) throw closed();
    const running = work();
    this.#running.add(running);
    try {
      return await running;
    } finally {
      this.#running.delete(running);
    }
  }

  async #attempt<Result>(work: (client: pg.ClientBase) => Promise<Result>, once = false): Promise<Result> {
    const giveUpAt = uptimeMs() + patience.ms;
    for (let attempt = 1; ; attempt++) {
      let client: pg.PoolClient | undefined;
      try {
        client = await this.#pool.connect();
        this.#hasConnected = true;
        const result = await work(client);
        client.release();
        return result;
      } catch (error) {
        const disconnected = isDisconnect(error);
        client?.release(disconnected);
        if (disconnected && client && once) throw outcomeUnknown(this.location, error);
        const curable = isConflict(error) || (disconnected && this.#hasConnected);
        const isTooLate = attempt >= patience.attempts && uptimeMs() > giveUpAt;
        if (!curable || this.#closed || isTooLate) throw explain(error, this.location);
      }
      await setTimeout(retryPauseMs);
    }
  }

  #nameOf(sql: string): string {
    const name = this.#names.get(sql) ?? `archmax_${this.#names.size}`;
    this.#names.set(sql, name);
    return name;
  }
}

function outcomeUnknown(location: string, cause: unknown): StoreError {
  return new StoreError(
    `The connection to the session store ${location} broke during a write, which may or may not have been stored. ` +
      "Try again: with an idempotency key, a firing runs once either way.",
    { cause },
  );
}

/** The first with `idle_session_timeout`, by which a stalled process is noticed. */
const oldestServer = 14;

async function checkServer(client: pg.ClientBase, location: string): Promise<void> {
  const { rows } = await client.query<{ version: number; encoding: string }>(
    "SELECT current_setting('server_version_num')::int / 10000 AS version, current_setting('server_encoding') AS encoding",
  );
  for (const { version, encoding } of rows) {
    if (version < oldestServer) {
      throw new StoreFormatError(`The server ${location} is PostgreSQL ${version}. Use ${oldestServer} or later.`);
    }
    if (encoding !== "UTF8") {
      throw new StoreFormatError(`The database ${location} is encoded as ${encoding}. Create it with ENCODING 'UTF8'.`);
    }
  }
}

/**
 * Brings one part of the schema to its latest format, whole or not at all. Any number of processes may do so at once:
 * each takes the lock and then applies what is still missing. A schema that is up to date is only read.
 */
async function migrate(
  client: pg.ClientBase,
  location: string,
  part: string,
  migrations: readonly string[],
): Promise<void> {
  if ((await formatOf(client, part)) < migrations.length) {
    const steps = migrations.map(
      (sql, index) => `
        INSERT INTO archmax.formats VALUES ('${part}', ${index + 1}) ON CONFLICT DO NOTHING;
        IF FOUND THEN ${sql} END IF;`,
    );
    // One message is one transaction. Reading the catalogue after the lock shows what its last holder created.
    await client.query(`
      SELECT pg_advisory_xact_lock(${locks.schema}, 0);
      DO $migration$ BEGIN
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'archmax') THEN CREATE SCHEMA archmax; END IF;
        CREATE TABLE IF NOT EXISTS archmax.formats (part text, format int, PRIMARY KEY (part, format));
        ${steps.join("")}
      END $migration$`);
  }
  const format = await formatOf(client, part);
  if (format > migrations.length) throw newerFormat(location, format, migrations.length);
}

async function formatOf(client: pg.ClientBase, part: string): Promise<number> {
  try {
    const sql = "SELECT max(format) AS format FROM archmax.formats WHERE part = $1";
    return (await client.query<{ format: number | null }>(sql, [part])).rows[0]?.format ?? 0;
  } catch (error) {
    const undefinedTable = codeOf(error) === "42P01";
    if (undefinedTable) return 0;
    throw error;
  }
}
