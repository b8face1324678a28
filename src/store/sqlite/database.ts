import { join } from "node:path";
import { setImmediate, setTimeout } from "node:timers";
import { closed } from "../errors.js";
import { type Connection, connectToFile, connectToMemory } from "./connection.js";
import { explain, isBusy } from "./failures.js";
import { Purger, Reserve } from "./purge.js";

/** With the pauses between them, about a minute. They are counted, so that a stall of this process uses none up. */
const attemptsWhileBusy = 2500;

/** Now and then a lone writer waits too, so that one with no I/O of its own cannot hold up the event loop. */
const loneCommitsPerTurn = 16;

type Work<Result> = (connection: Connection) => Result;

export type Durability = "durable" | "volatile";

interface Write {
  work: Work<unknown>;
  durable: boolean;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Opens the store when it is first needed, waits out other processes' locks, and gathers writes into one commit. */
export class Database {
  /** A store in memory has neither. */
  readonly purger: Purger | undefined;
  readonly reserve: Reserve | undefined;
  readonly #file: string | undefined;
  readonly #location: string;
  #connection: Connection | undefined;
  #writes: Write[] = [];
  #flushing = false;
  #loneCommits = 0;
  #onFlushed: (() => void) | undefined;
  #closed = false;

  /** With no directory, the store is in memory. */
  constructor(directory: string | undefined) {
    this.#file = directory && join(directory, "store.db");
    this.#location = this.#file ? `at ${this.#file}` : "in memory";
    this.purger = this.#file ? new Purger(this.#file) : undefined;
    this.reserve = this.#file ? new Reserve(this.#file) : undefined;
  }

  /** Gives `undefined` while the store does not exist. */
  async read<Result>(work: Work<Result>): Promise<Result | undefined> {
    for (let attempt = 1; ; attempt++) {
      try {
        return this.readNow(work);
      } catch (error) {
        if (!isBusy(error) || attempt === attemptsWhileBusy) throw explain(error, this.#location);
      }
      await new Promise((resume) => setTimeout(resume, pauseMs(attempt)));
    }
  }

  /** Like `read`, but tries once and throws SQLite's own error. */
  readNow<Result>(work: Work<Result>): Result | undefined {
    if (this.#closed) throw closed();
    const connection = this.#connect(false);
    return connection && work(connection);
  }

  /**
   * Runs `work` in the transaction that all writes of this turn of the event loop share, in the order asked.
   * It may be rolled back and run again, so it must leave its effects on this process to whoever awaits the result.
   * A writer that `isAlone` has no one to share with, and mostly need not wait for the turn to end.
   */
  write<Result>(durability: Durability, work: Work<Result>, isAlone = false): Promise<Result> {
    if (this.#closed) return Promise.reject(closed());
    return new Promise((resolve, reject) => {
      this.#writes.push({ work, durable: durability === "durable", resolve, reject });
      if (this.#flushing) return;
      this.#flushing = true;
      if (isAlone && ++this.#loneCommits % loneCommitsPerTurn > 0) this.#flush(1);
      else setImmediate(this.#flush, 1);
    });
  }

  /** Finishes the writes that were already asked for. */
  async close(): Promise<void> {
    this.#closed = true;
    if (this.#flushing) {
      await new Promise<void>((resolve) => {
        this.#onFlushed = resolve;
      });
    }
    await this.purger?.finish();
    this.#connection?.close();
  }

  #connect(create: boolean): Connection | undefined {
    if (this.#file) this.#connection ??= connectToFile(this.#file, this.#location, create);
    else if (create) this.#connection ??= connectToMemory(this.#location);
    return this.#connection;
  }

  readonly #flush = (attempt: number): void => {
    const writes = this.#writes;
    this.#writes = [];
    const lockedOut = this.#commit(writes, attempt === attemptsWhileBusy);
    if (lockedOut.length > 0) {
      this.#writes = lockedOut;
      setTimeout(this.#flush, pauseMs(attempt), attempt + 1);
      return;
    }
    this.#flushing = false;
    this.#onFlushed?.();
  };

  /** Settles the writes, except for those that it returns because another process holds the lock. */
  #commit(writes: Write[], lastAttempt: boolean): Write[] {
    try {
      const connection = this.#connect(true) as Connection;
      this.reserve?.keep();
      const durable = writes.some((write) => write.durable);
      const results = connection.transaction(durable, () => writes.map((write) => write.work(connection)));
      for (const [index, write] of writes.entries()) write.resolve(results[index]);
      return [];
    } catch (error) {
      if (isBusy(error) && !lastAttempt) return writes;
      if (isBusy(error) || writes.length === 1) {
        for (const write of writes) write.reject(explain(error, this.#location));
        return [];
      }
      // Halving finds the write at fault and lets the others through, at no cost to a commit in which none fails.
      const later = writes.slice(writes.length >> 1);
      const lockedOut = this.#commit(writes.slice(0, writes.length >> 1), lastAttempt);
      return lockedOut.length > 0 ? lockedOut.concat(later) : this.#commit(later, lastAttempt);
    }
  }
}

function pauseMs(attempt: number): number {
  return Math.min(attempt, 20);
}
