import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import type Sqlite from "better-sqlite3";
import { uptimeMs } from "../../base/uptime.js";
import { Lease } from "../lease.js";
import { openDatabase } from "./connection.js";

/** Time enough for an owner that is running to reach its next poll and renew its lease. */
const graceMs = 500;

/**
 * This handle on the store, as other processes see it: an empty file in `owners/`. The handle keeps an operating
 * system lock on the file, which ends with the process however it dies, whatever becomes of its pid. The file's
 * modification time is when the lease runs out, so renewing it needs neither the database's lock nor room on the disk.
 */
export class Owner {
  readonly id = randomUUID();
  readonly #folder: string | undefined;
  readonly #leaseMs: number;
  #lock: Sqlite.Database | undefined;
  #heartbeat: NodeJS.Timeout | undefined;
  #renewedAt = 0;
  #lease: Lease | undefined;
  /** The other owners whose lease has run out, and when this process first saw that. */
  readonly #overdue = new Map<string, { leaseEnd: number; since: number }>();

  /** With no directory the store is in memory, where there is no other owner to tell. */
  constructor(directory: string | undefined, leaseMs: number) {
    this.#folder = directory && join(directory, "owners");
    this.#leaseMs = leaseMs;
  }

  /**
   * Makes sure that others see this owner as live. The first time, it clears away dead owners' files and returns true.
   * Call it under the database's write lock, so that nobody clears away a file that is made but not yet locked.
   */
  announce(): boolean {
    this.renewIfLate();
    if (!this.#folder || this.#lock) return false;
    const file = join(this.#folder, this.id);
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(this.#folder)) {
      if (isUnlocked(join(this.#folder, name))) remove(join(this.#folder, name));
    }
    const lock = openDatabase(file);
    try {
      this.#lock = lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    } catch (error) {
      lock.close();
      throw error;
    }
    this.#renew(file);
    this.#heartbeat = setInterval(() => this.#renew(file), this.#leaseMs / 4).unref();
    return true;
  }

  /** Catches up when the heartbeat is behind the clock, as it is after a stall or a suspend. */
  renewIfLate(): void {
    if (this.#lock && Date.now() - this.#renewedAt > this.#leaseMs / 2) this.#renew(this.#lock.name);
  }

  /** The latest renewal, made now if the last is no longer safe. Nobody can take over a store in memory. */
  lease(): Lease | undefined {
    if (!this.#folder) return new Lease(Number.POSITIVE_INFINITY);
    if (this.#lock && !this.#lease?.stands) this.#renew(this.#lock.name);
    return this.#lease;
  }

  /**
   * Whether another owner is running and within its lease. Every lease runs out at once when the machine sleeps or its
   * clock is set, so `withGrace` gives an owner that still has its lock a moment to renew.
   */
  sees(other: string, withGrace: boolean): boolean {
    const file = this.#folder && join(this.#folder, other);
    const leaseEnd = file && statSync(file, { throwIfNoEntry: false })?.mtimeMs;
    if (!file || !leaseEnd || isUnlocked(file)) return false;
    if (leaseEnd > Date.now()) return true;
    const known = this.#overdue.get(other);
    const overdue = known?.leaseEnd === leaseEnd ? known : { leaseEnd, since: uptimeMs() };
    this.#overdue.set(other, overdue);
    return withGrace && uptimeMs() - overdue.since < graceMs;
  }

  /** Whether another owner has closed or been cleared away. One that has only stalled may come back. */
  isGone(other: string): boolean {
    return !this.#folder || !statSync(join(this.#folder, other), { throwIfNoEntry: false });
  }

  close(): void {
    if (!this.#lock) return;
    clearInterval(this.#heartbeat);
    this.#lock.close();
    remove(this.#lock.name);
  }

  #renew(file: string): void {
    const [now, lease] = [Date.now(), new Lease(this.#leaseMs)];
    const leaseEnd = new Date(now + this.#leaseMs);
    try {
      utimesSync(file, leaseEnd, leaseEnd);
      this.#renewedAt = now;
      this.#lease = lease;
    } catch {
      // The next beat tries again. If none succeeds the lease runs out, and the fence keeps the sessions safe.
    }
  }
}

/** True only on proof. A file that cannot be probed counts as locked, and its lease decides. */
function isUnlocked(file: string): boolean {
  let probe: Sqlite.Database | undefined;
  try {
    probe = openDatabase(file, { readonly: true, timeout: 0 });
    probe.exec("PRAGMA schema_version");
    return true;
  } catch {
    return false;
  } finally {
    probe?.close();
  }
}

function remove(file: string): void {
  try {
    rmSync(file);
  } catch {
    // Someone else removed it, or on Windows is probing it. An unlocked file means a dead owner all the same.
  }
}
