import pg from "pg";
import { Lease } from "../lease.js";
import { type Database, retryPauseMs } from "./database.js";

/** A beat that takes longer than this, and than a quarter of the lease, has probably been dropped. */
const slowBeatMs = 2_000;

/** pg has had these since 8.7, but its type declarations lack them. */
type Client = pg.Client & { ref(): void; unref(): void };

interface Purpose {
  /** Run on each new connection. */
  setUp: string;
  /** The server ends the connection when it has been silent for this long, as when this process is frozen or cut off. */
  leaseMs: number;
  /** Called each time that the server has answered, and with nothing when the connection breaks. */
  onLease?(lease: Lease | undefined): void;
  /** Called after each try at replacing a connection that broke. */
  onReturn?(): void;
  onNotification?(payload: string): void;
}

/** A connection outside the pool, which is kept in use and replaced when it breaks. It keeps no process alive. */
export class StandingConnection {
  readonly #database: Database;
  readonly #purpose: Purpose;
  #client: Client | undefined;
  #first: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(database: Database, purpose: Purpose) {
    this.#database = database;
    this.#purpose = purpose;
  }

  /** Resolves after the first try, whether or not that worked. The tries go on until `close`. */
  open(): Promise<void> {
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
    const { setUp, leaseMs, onNotification } = this.#purpose;
    const client = new pg.Client({ ...this.#database.config, query_timeout: leaseMs }) as Client;
    this.#client = client;
    client.on("error", () => this.#replace(client));
    client.on("notification", ({ payload = "" }) => this.#client === client && onNotification?.(payload));
    try {
      await client.connect();
      await this.#beat(client, `SET idle_session_timeout = ${leaseMs}; ${setUp}`);
      client.unref();
    } catch {
      this.#replace(client);
    }
  }

  async #beat(client: Client, sql = ""): Promise<void> {
    const { leaseMs, onLease } = this.#purpose;
    // The server counts from when it answered, which is no earlier than this.
    const lease = new Lease(leaseMs);
    await client.query(sql);
    if (this.#client !== client) return;
    onLease?.(lease);
    this.#after(leaseMs / 4, () => {
      this.#after(Math.max(leaseMs / 4, slowBeatMs), () => void this.#overtake(client));
      this.#beat(client).catch(() => this.#replace(client));
    });
  }

  /** A short partition can leave a connection dead without a word. Its successor must be there before the lease ends. */
  async #overtake(client: Client): Promise<void> {
    this.#purpose.onLease?.(undefined);
    await this.#connect();
    void client.end();
    this.#purpose.onReturn?.();
  }

  #after(ms: number, task: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(task, ms).unref();
  }

  #replace(client: Client): void {
    if (this.#client !== client) return;
    this.#client = undefined;
    this.#purpose.onLease?.(undefined);
    void client.end();
    this.#after(retryPauseMs, () => void this.#connect().then(this.#purpose.onReturn));
  }
}
