import type { Connection } from "./connection.js";
import type { Database } from "./database.js";

const intervalMs = 25;

export interface Poller {
  needsPoll(): boolean;
  /** `changed` says whether another handle may have written since the last call that returned. */
  poll(connection: Connection, changed: boolean): void;
  pollFailed?(): void;
}

/** The one timer through which a handle learns what other processes did. It stops when nobody needs it. */
export class Poll {
  readonly #database: Database;
  readonly #pollers: Poller[] = [];
  #timer: NodeJS.Timeout | undefined;
  #version: number | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  add(poller: Poller): void {
    this.#pollers.push(poller);
  }

  start(): void {
    this.#timer ??= setInterval(() => this.#tick(), intervalMs).unref();
  }

  keepProcessAlive(keep: boolean): void {
    if (keep) this.#timer?.ref();
    else this.#timer?.unref();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #tick(): void {
    const pollers = this.#pollers.filter((poller) => poller.needsPoll());
    if (pollers.length === 0) {
      this.stop();
      return;
    }
    try {
      this.#database.readNow((connection) => {
        const version = connection.get<{ data_version: number }>("PRAGMA data_version")?.data_version;
        for (const poller of pollers) poller.poll(connection, version !== this.#version);
        this.#version = version;
      });
    } catch {
      // There is no caller to tell, and the next tick looks again.
      for (const poller of pollers) poller.pollFailed?.();
    }
  }
}
