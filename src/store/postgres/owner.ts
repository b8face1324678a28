import { randomBytes } from "node:crypto";
import type { Database } from "./database.js";
import { StandingConnection } from "./standing-connection.js";

/**
 * This handle on the store, as other processes see it: an advisory lock on a connection of its own. The lock ends with
 * the process, however that dies. A process that freezes, or is cut off, loses it by the server's clock alone.
 */
export class Owner {
  readonly id = String(randomBytes(8).readBigUInt64BE() >> 1n);
  readonly leaseMs: number;
  /** Called after a time without the lock, in which anything may have happened to this owner's tickets. */
  onReturn: (() => void) | undefined;
  readonly #connection: StandingConnection;

  constructor(database: Database, leaseMs: number) {
    this.leaseMs = leaseMs;
    const setUp = `SELECT pg_advisory_lock(${this.id})`;
    this.#connection = new StandingConnection(database, { setUp, leaseMs, onReturn: () => this.onReturn?.() });
  }

  /** Takes the lock, and keeps taking it until `close`. While that fails, the fence keeps the sessions safe. */
  announce(): Promise<void> {
    return this.#connection.open();
  }

  close(): Promise<void> {
    return this.#connection.close();
  }
}
