import { uptimeMs } from "../../base/uptime.js";
import { encode } from "../encoding.js";
import { closed } from "../errors.js";
import type { Cancels } from "../listeners.js";
import type { Claim } from "../port.js";
import type { Database } from "./database.js";
import { type GrantRow, HeldClaim } from "./held-claim.js";
import type { Owner } from "./owner.js";
import { Rounds } from "./rounds.js";

interface Waiter {
  readonly sessionId: string;
  readonly serial: number;
  readonly since: number;
  resolve(claim: Claim): void;
  reject(error: unknown): void;
}

/**
 * A ticket lock for each session, as in the embedded store. All that this handle has to say about its tickets goes
 * out in rounds, one at a time, which keeps its claims in the order asked and lets many share a round trip.
 */
export class Claims {
  readonly #database: Database;
  readonly #owner: Owner;
  readonly #onAppend: (sessionId: string) => void;
  readonly #rounds: Rounds;
  readonly #held = new Map<number, HeldClaim>();
  readonly #waiters = new Map<number, Waiter>();
  /** The waiters of each session, in order. */
  readonly #lines = new Map<string, Set<Waiter>>();
  /** The waiters that the next round puts in line, or finds there. */
  readonly #asking = new Set<Waiter>();
  readonly #leaving = new Set<number>();
  /** The store may have tickets that this handle gave up, since a crash of the server can undo a release. */
  #unsure = false;
  #serial = 0;

  constructor(database: Database, owner: Owner, onAppend: (sessionId: string) => void) {
    this.#database = database;
    this.#owner = owner;
    this.#onAppend = onAppend;
    this.#rounds = new Rounds(
      (timed) => this.#round(timed),
      () => !database.isClosed && (this.#unsure || this.#held.size + this.#waiters.size + this.#leaving.size > 0),
    );
    owner.onReturn = (): void => {
      this.#unsure = true;
      this.#rounds.setTimer();
    };
    owner.onLapse = (): void => {
      for (const claim of this.#held.values()) claim.lose();
    };
  }

  async claim(sessionId: string, signal?: AbortSignal): Promise<Claim> {
    signal?.throwIfAborted();
    const serial = ++this.#serial;
    const abort = (): void => this.#turnAway(this.#waiters.get(serial), signal?.reason);
    signal?.addEventListener("abort", abort);
    try {
      return await new Promise((resolve, reject) => {
        const waiter: Waiter = { sessionId, serial, since: uptimeMs(), resolve, reject };
        this.#waiters.set(serial, waiter);
        this.#lines.set(sessionId, (this.#lines.get(sessionId) ?? new Set<Waiter>()).add(waiter));
        this.#asking.add(waiter);
        this.#rounds.keepProcessAlive(true);
        void this.#rounds.run();
      });
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  /** Ends every claim and wait. */
  close(): void {
    for (const waiter of this.#waiters.values()) this.#turnAway(waiter, closed());
    for (const claim of this.#held.values()) claim.lose();
  }

  async #round(timed: boolean): Promise<void> {
    if (timed) for (const sessionId of this.#lines.keys()) this.#askForFirst(sessionId);
    try {
      if (this.#asking.size + this.#leaving.size > 0) await this.#serve();
      if (timed && (this.#unsure || this.#held.size > 0)) await this.#compareWithStore();
    } catch (error) {
      // The holders learn of the failure when they next write. The next round tries the leavers again.
      for (const waiter of this.#waiters.values()) this.#turnAway(waiter, error);
    }
  }

  async #serve(): Promise<void> {
    await this.#owner.announce();
    const asking = [...this.#asking].filter((waiter) => this.#mayAsk(waiter));
    const leaving = [...this.#leaving];
    for (const waiter of asking) this.#asking.delete(waiter);
    const rows = await this.#database.query<GrantRow>("SELECT * FROM archmax.serve($1, $2, $3, $4)", [
      this.#owner.id,
      leaving,
      asking.map(({ serial }) => serial),
      asking.map(({ sessionId }) => encode(sessionId)),
    ]);
    for (const serial of leaving) this.#leaving.delete(serial);
    for (const row of rows) this.#grant(row);
  }

  /**
   * After a partition the pool can be back before the owner's lock is, and others evict the tickets of an owner that
   * has none. A waiter gives it a lease's time to return, and then relies on the fence.
   */
  #mayAsk({ since }: Waiter): boolean {
    return this.#owner.lease?.stands === true || uptimeMs() - since > this.#owner.leaseMs;
  }

  #grant(row: GrantRow): void {
    const waiter = this.#waiters.get(Number(row.serial));
    if (!waiter) return;
    const { sessionId, serial } = waiter;
    const forget = (): void => {
      this.#held.delete(serial);
      if (this.#askForFirst(sessionId)) void this.#rounds.run();
    };
    const claim = new HeldClaim(sessionId, row, {
      database: this.#database,
      owner: this.#owner,
      onAppend: () => this.#onAppend(sessionId),
      onRemoved: forget,
      leave: () => {
        this.#leaving.add(serial);
        forget();
        return this.#rounds.run();
      },
    });
    this.#stopWaiting(waiter);
    this.#held.set(serial, claim);
    waiter.resolve(claim);
  }

  /** Finds out which tickets other processes have cancelled or deleted, and which should not be there. */
  async #compareWithStore(): Promise<void> {
    this.#unsure = false;
    const rows = await this.#database.query<{ serial: string } & Cancels>(
      "SELECT serial, cancels, canceller FROM archmax.tickets WHERE owner = $1",
      [this.#owner.id],
    );
    const stored = new Map(rows.map((row) => [Number(row.serial), row]));
    for (const [serial, claim] of this.#held) {
      const cancels = stored.get(serial);
      if (cancels === undefined) claim.sawNoTicket();
      else claim.sawCancels(cancels);
    }
    for (const serial of stored.keys()) {
      if (!this.#held.has(serial) && !this.#waiters.has(serial)) this.#leaving.add(serial);
    }
  }

  /** Says whether anyone here waits for the session. */
  #askForFirst(sessionId: string): boolean {
    const [first] = this.#lines.get(sessionId) ?? [];
    if (first) this.#asking.add(first);
    return first !== undefined;
  }

  #turnAway(waiter: Waiter | undefined, reason: unknown): void {
    if (!waiter) return;
    this.#stopWaiting(waiter);
    this.#leaving.add(waiter.serial);
    waiter.reject(reason);
    this.#rounds.setTimer();
  }

  #stopWaiting(waiter: Waiter): void {
    const line = this.#lines.get(waiter.sessionId);
    line?.delete(waiter);
    if (line?.size === 0) this.#lines.delete(waiter.sessionId);
    this.#waiters.delete(waiter.serial);
    this.#asking.delete(waiter);
    this.#rounds.keepProcessAlive(this.#waiters.size > 0);
  }
}
