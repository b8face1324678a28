import { uptimeMs } from "../../base/uptime.js";

/**
 * The clock of a session's time limits. It stands still while the session, or a child of it, waits on the store, so
 * that a database which stalls fails no script or grader.
 */
export class WorkClock {
  readonly #above: WorkClock | undefined;
  #waits = 0;
  #stoppedAt = 0;
  #waitedMs = 0;

  constructor(above?: WorkClock) {
    this.#above = above;
  }

  readonly now = (): number => (this.#waits > 0 ? this.#stoppedAt : uptimeMs()) - this.#waitedMs;

  async stoppedFor<Result>(waiting: Promise<Result>): Promise<Result> {
    if (this.#waits++ === 0) this.#stoppedAt = uptimeMs();
    try {
      return await (this.#above?.stoppedFor(waiting) ?? waiting);
    } finally {
      if (--this.#waits === 0) this.#waitedMs += uptimeMs() - this.#stoppedAt;
    }
  }
}
