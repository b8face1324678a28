import { setTimeout } from "node:timers/promises";
import pg from "pg";
import { closed, StoreError } from "../errors.js";
import { explain, isConflict, isDisconnect, locationOf } from "./failures.js";
import { checkServer, migrate } from "./migrations.js";
import { storeMigrations } from "./schema.js";

export const retryPauseMs = 200;
/** With the pauses, about a minute: long enough for a restart or a failover. */
const attemptsWhileDown = 300;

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
      connectionTimeoutMillis: 10_000,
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
        if (!curable || this.#closed || attempt === attemptsWhileDown) throw explain(error, this.location);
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

/** `settings` is run on each new connection. */
export function openPool(config: pg.ClientConfig, size: number, settings = ""): pg.Pool {
  // A statement must see what was committed while it waited for a lock. Tickets, firings and jobs come and go so fast
  // that their tables' statistics mislead, and a plan made for an empty one would scan it.
  const setUp = `SET default_transaction_isolation = 'read committed'; SET enable_seqscan = off; SET jit = off; ${settings}`;
  const pool = new pg.Pool({ ...config, max: size, allowExitOnIdle: true, onConnect: (client) => client.query(setUp) });
  // A broken connection is reported by the query that meets it.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
}

function outcomeUnknown(location: string, cause: unknown): StoreError {
  return new StoreError(
    `The connection to the session store ${location} broke during a write, which may or may not have been stored. ` +
      "Try again: with an idempotency key, a firing runs once either way.",
    { cause },
  );
}
