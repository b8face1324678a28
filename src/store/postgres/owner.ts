import { randomBytes } from "node:crypto";
import pg from "pg";
import { type Database, retryPauseMs } from "./database.js";

/** pg has had these since 8.7, but its type declarations lack them. */
type Client = pg.Client & { ref(): void; unref(): void };

/**
 * This handle on the store, as other processes see it: an advisory lock on a connection of its own. The lock ends with
 * the process, however that dies. The server also ends a connection that is silent for the length of the lease, so a
 * process that freezes, or is cut off, loses its lock by the server's clock alone.
 */
export class Owner {
  readonly id = String(randomBytes(8).readBigUInt64BE() >> 1n);
  readonly leaseMs: number;
  /** Called when the lock is taken again, after a time in which anything may have happened to this owner's tickets. */
  onReturn: (() => void) | undefined;
  readonly #database: Database;
  #client: Client | undefined;
  #first: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(database: Database, leaseMs: number) {
    this.#database = database;
    this.leaseMs = leaseMs;
  }

  /** Takes the lock, and keeps taking it until `close`. While that fails the fence keeps the sessions safe. */
  announce(): Promise<void> {
    this.#first ??= this.#connect();
    return this.#first;
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    clearTimeout(this.#timer);
    client?.ref();
    await client?.end();
  }

  async #connect(): Promise<void> {
    if (this.#database.isClosed) return;
    const client = new pg.Client({ ...this.#database.config, query_timeout: this.leaseMs }) as Client;
    this.#client = client;
    client.on("error", () => this.#replace(client));
    try {
      await client.connect();
      await client.query(`SET idle_session_timeout = ${this.leaseMs}; SELECT pg_advisory_lock(${this.id})`);
      client.unref();
      this.#beatLater(client);
    } catch {
      this.#replace(client);
    }
  }

  #beatLater(client: Client): void {
    if (this.#client !== client) return;
    const beat = (): void => {
      client.query("").then(
        () => this.#beatLater(client),
        () => this.#replace(client),
      );
    };
    this.#timer = setTimeout(beat, this.leaseMs / 4).unref();
  }

  #replace(client: Client): void {
    if (this.#client !== client) return;
    this.#client = undefined;
    void client.end();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#connect().then(this.onReturn), retryPauseMs).unref();
  }
}
