import { randomBytes } from "node:crypto";
import type { Lease } from "../lease.js";
import type { Database } from "./database.js";
import { StandingConnection } from "./standing-connection.js";

/** Time enough to connect again, for a process that had only stalled. */
const graceMs = 1_000;

/** Ends an earlier connection that still has the lock, and is in line for it before that one has gone. */
const takeLock = (id: string): string => `
  SELECT pg_terminate_backend(pid) FROM pg_locks
  WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND granted AND objsubid = 1
    AND (classid::bigint << 32 | objid::bigint) = ${id};
  SELECT pg_advisory_lock(${id})`;

/**
 * This handle on the store, as other processes see it: an advisory lock on a connection of its own. The lock ends with
 * the process, however that dies. A process that freezes, or is cut off, loses it by the server's clock alone.
 */
export class Owner {
  readonly id = String(randomBytes(8).readBigUInt64BE() >> 1n);
  readonly leaseMs: number;
  /** Called after a time without the lock, in which anything may have happened to this owner's tickets. */
  onReturn: (() => void) | undefined;
  /** Called when the lease has run out and the server is still out of reach, so that others may have taken over. */
  onLapse: (() => void) | undefined;
  /** Undefined while this owner does not have its lock. */
  lease: Lease | undefined;
  readonly #connection: StandingConnection;
  #lapse: NodeJS.Timeout | undefined;

  constructor(database: Database, leaseMs: number) {
    this.leaseMs = leaseMs;
    this.#connection = new StandingConnection(database, {
      setUp: takeLock(this.id),
      leaseMs,
      onLease: (lease) => this.#renew(lease),
      onReturn: () => this.onReturn?.(),
    });
  }

  /** Takes the lock, and keeps taking it until `close`. While that fails, the fence keeps the sessions safe. */
  announce(): Promise<void> {
    return this.#connection.open();
  }

  close(): Promise<void> {
    clearTimeout(this.#lapse);
    return this.#connection.close();
  }

  #renew(lease: Lease | undefined): void {
    this.lease = lease;
    if (!lease) return;
    clearTimeout(this.#lapse);
    // Two timers, so that the grace begins only once this process is running again.
    this.#lapse = setTimeout(() => {
      this.#lapse = setTimeout(() => this.onLapse?.(), graceMs).unref();
    }, this.leaseMs).unref();
  }
}
