// Giving a disk its room back, and leaving nothing of a deleted session on it.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { rmSync, statfsSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { setTimeout } from "node:timers";
import { messageOf } from "../../base/errors.js";
import { uptimeMs } from "../../base/uptime.js";

/** Purges that may wait take a tenth of the time at most, once they have used up the first two seconds' worth. */
const budget = { share: 0.1, burstMs: 2_000 };

/** Even a deletion needs room for its journal. Some is set aside while the disk has less than `belowFreeBytes`. */
const reserve = { bytes: 1_000_000, belowFreeBytes: 1_000_000_000, lookEveryMs: 5_000 };

/**
 * `secure_delete` is not enough: moving a row between pages leaves a copy in the old page's unused part. Only writing the
 * file anew removes those. It runs in a thread, so that this process goes on reading and keeps its lease.
 */
const rewrite = `
  const { driver, file } = require("node:worker_threads").workerData;
  const sqlite = new (require(driver))(file, { fileMustExist: true, timeout: 20_000 });
  let busy;
  try {
    sqlite.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; VACUUM");
  } catch ({ message }) {
    throw new Error(message);
  } finally {
    [{ busy }] = sqlite.pragma("wal_checkpoint(TRUNCATE)");
    sqlite.close();
  }
  if (busy) throw new Error("another program is reading it");`;

export class Purger {
  readonly #file: string;
  #last: Promise<string | undefined> = Promise.resolve(undefined);
  #owed: NodeJS.Timeout | undefined;
  #budgetedUntil = Number.NEGATIVE_INFINITY;

  constructor(file: string) {
    this.#file = file;
  }

  async purge(mayWait: boolean): Promise<string | undefined> {
    const waitMs = this.#budgetedUntil - uptimeMs();
    if (mayWait && waitMs > 0) {
      this.#owed ??= setTimeout(() => void this.purge(false), waitMs).unref();
      return undefined;
    }
    clearTimeout(this.#owed);
    this.#owed = undefined;
    this.#last = this.#last.then(() => this.#rewrite());
    return this.#last;
  }

  /** Does the purge that was put off, if there is one. */
  async finish(): Promise<void> {
    await (this.#owed ? this.purge(false) : this.#last);
  }

  async #rewrite(): Promise<string | undefined> {
    const start = uptimeMs();
    try {
      if (!statSync(this.#file, { throwIfNoEntry: false })) return undefined;
      const { Worker } = await import("node:worker_threads");
      const workerData = { file: this.#file, driver: createRequire(import.meta.url).resolve("better-sqlite3") };
      await once(new Worker(rewrite, { eval: true, execArgv: [], workerData }), "exit");
      return undefined;
    } catch (error) {
      return (
        `Deleted text may still be in ${this.#file}, which could not be written anew (${messageOf(error)}). ` +
        "That takes as much free space as the store holds. The next erase or prune tries again."
      );
    } finally {
      const from = Math.max(this.#budgetedUntil, start - budget.burstMs / budget.share);
      this.#budgetedUntil = from + (uptimeMs() - start) / budget.share;
    }
  }
}

/** A file beside the store that only takes up room, so that a prune can have that room when the disk is full. */
export class Reserve {
  readonly #file: string;
  #lookAt = 0;

  constructor(storeFile: string) {
    this.#file = `${storeFile}-reserve`;
  }

  keep(): void {
    if (uptimeMs() < this.#lookAt) return;
    this.#lookAt = uptimeMs() + reserve.lookEveryMs;
    try {
      const { bavail, blocks, bsize } = statfsSync(dirname(this.#file));
      const [free, bytes] = [bavail * bsize, Math.min(reserve.bytes, Math.floor((blocks * bsize) / 8))];
      // Room that has just been released is not taken back. Random bytes take room on a compressing disk too.
      if (free < 2 * bytes || free > reserve.belowFreeBytes || statSync(this.#file, { throwIfNoEntry: false })) return;
      writeFileSync(this.#file, randomBytes(bytes), { mode: 0o600 });
    } catch {
      // The store works without it, and the next look tries again.
    }
  }

  release(): void {
    rmSync(this.#file, { force: true });
  }
}
