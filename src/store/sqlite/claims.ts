import { onAbort } from "../../base/abort.js";
import { closed } from "../errors.js";
import type { Claim } from "../port.js";
import type { Connection } from "./connection.js";
import type { Database } from "./database.js";
import { newestFiring } from "./firings.js";
import { HeldClaim } from "./held-claim.js";
import type { Owner } from "./owner.js";
import type { Poll, Poller } from "./poll.js";
import {
  abandonedSessions,
  addTicket,
  cancelFrontTicket,
  deathsOf,
  evictOwner,
  frontTicket,
  grantFrontTicket,
  holderOf,
  removeTicket,
  type TicketRow,
  ticketOwners,
  ticketsOf,
} from "./tickets.js";

interface Ticket {
  readonly sessionId: string;
  readonly serial: number;
  /** False while the write that puts it in line is under way. */
  inLine: boolean;
  newestFiring?: number;
  claim?: HeldClaim;
  resolve(claim: Claim): void;
  reject(error: unknown): void;
}

/**
 * A ticket lock for each session. The front ticket holds the session; a waiter deletes a front ticket whose owner is
 * dead or stalled; and every write checks that its ticket is still the front one.
 */
export class Claims implements Poller {
  readonly #database: Database;
  readonly #owner: Owner;
  readonly #poll: Poll;
  readonly #onAppend: (sessionId: string) => void;
  /** This handle's live tickets, by serial. */
  readonly #tickets = new Map<number, Ticket>();
  /** Those of them that are not granted yet, by session. */
  readonly #waiting = new Map<string, Set<Ticket>>();
  /** Tickets that were given up but could not be deleted, as on a full disk. They block others until they are. */
  readonly #leftovers = new Set<Ticket>();
  readonly #advancing = new Set<string>();
  #serial = 0;

  constructor(database: Database, owner: Owner, poll: Poll, onAppend: (sessionId: string) => void) {
    this.#database = database;
    this.#owner = owner;
    this.#poll = poll;
    this.#onAppend = onAppend;
    poll.add(this);
  }

  async claim(sessionId: string, signal?: AbortSignal): Promise<Claim> {
    signal?.throwIfAborted();
    const serial = ++this.#serial;
    const stopListening = onAbort(signal, (reason) => this.#turnAway(this.#tickets.get(serial), reason));
    try {
      return await new Promise((resolve, reject) => {
        const ticket: Ticket = { sessionId, serial, inLine: false, resolve, reject };
        this.#tickets.set(serial, ticket);
        this.#waiting.set(sessionId, (this.#waiting.get(sessionId) ?? new Set<Ticket>()).add(ticket));
        this.#poll.start();
        this.#poll.keepProcessAlive(true);
        this.#join(ticket);
      });
    } finally {
      stopListening();
    }
  }

  async requestCancel(sessionId: string, by?: string): Promise<void> {
    if (!(await this.#database.read((connection) => frontTicket(connection, sessionId)))) return;
    const front = await this.#database.write("volatile", (connection) => {
      cancelFrontTicket(connection, sessionId, by);
      return frontTicket(connection, sessionId);
    });
    if (front) this.#own(front)?.claim?.sawCancels(front);
  }

  async abandoned(): Promise<string[]> {
    const isLive = this.#liveness({ withGrace: false });
    return (await this.#database.read((connection) => abandonedSessions(connection, isLive))) ?? [];
  }

  async deaths(sessionId: string): Promise<number> {
    const isLive = this.#liveness({ withGrace: false });
    const count = await this.#database.read((connection) => {
      const holder = holderOf(connection, sessionId);
      const isUncounted = holder && holder.owner !== this.#owner.id && !isLive(holder);
      return deathsOf(connection, sessionId) + (isUncounted ? 1 : 0);
    });
    return count ?? 0;
  }

  needsPoll(): boolean {
    return this.#tickets.size > 0 || this.#leftovers.size > 0;
  }

  poll(connection: Connection, changed: boolean): void {
    this.#owner.renewIfLate();
    for (const ticket of this.#leftovers) void this.#leave(ticket);
    if (changed) this.#compareWithStore(connection);
    // An owner dies without a write, so the fronts are looked at whether or not the store has changed.
    const isLive = this.#liveness();
    for (const sessionId of this.#waiting.keys()) {
      const front = frontTicket(connection, sessionId);
      if (!front) continue;
      const own = this.#own(front);
      if (own ? !own.claim : !isLive(front)) this.#advance(sessionId);
    }
  }

  /** Has each line tried by a write, which either moves it on or tells its waiters what is wrong. */
  pollFailed(): void {
    for (const sessionId of this.#waiting.keys()) this.#advance(sessionId);
  }

  /** Ends every claim and wait. Their tickets are dead as soon as the owner is closed. */
  close(): void {
    for (const ticket of this.#tickets.values()) if (!ticket.claim) this.#turnAway(ticket, closed());
    for (const ticket of this.#tickets.values()) ticket.claim?.lose();
  }

  /** Finds out which tickets other processes have cancelled or deleted. */
  #compareWithStore(connection: Connection): void {
    const stored = new Map(ticketsOf(connection, this.#owner.id).map((row) => [row.serial, row]));
    for (const ticket of this.#tickets.values()) {
      const row = stored.get(ticket.serial);
      if (row) ticket.claim?.sawCancels(row);
      else if (ticket.claim) ticket.claim.lose();
      else if (ticket.inLine) this.#join(ticket);
    }
  }

  #join(ticket: Ticket): void {
    ticket.inLine = false;
    const joined = this.#database.write(
      "volatile",
      (connection) => {
        if (this.#owner.announce()) {
          for (const other of ticketOwners(connection)) if (this.#owner.isGone(other)) evictOwner(connection, other);
        }
        ticket.newestFiring ??= newestFiring(connection, ticket.sessionId);
        addTicket(connection, ticket.sessionId, this.#owner.id, ticket.serial);
        return this.#serve(connection, ticket.sessionId);
      },
      this.#tickets.size === 1,
    );
    joined.then(
      (grant) => {
        ticket.inLine = true;
        grant?.();
      },
      (error) => {
        this.#forget(ticket);
        ticket.reject(error);
      },
    );
  }

  /** Moves a session's line on, for this handle's waiters. */
  #advance(sessionId: string): void {
    if (!this.#waiting.has(sessionId) || this.#advancing.has(sessionId)) return;
    this.#advancing.add(sessionId);
    const served = this.#database.write("volatile", (connection) => {
      this.#advancing.delete(sessionId);
      return this.#serve(connection, sessionId);
    });
    served.then(
      (grant) => grant?.(),
      (error) => {
        this.#advancing.delete(sessionId);
        for (const ticket of this.#waiting.get(sessionId) ?? []) this.#turnAway(ticket, error);
      },
    );
  }

  /** Clears dead tickets from the front. If a waiter here is then first, returns what grants it after the commit. */
  #serve(connection: Connection, sessionId: string): (() => void) | undefined {
    const isLive = this.#liveness();
    let front = frontTicket(connection, sessionId);
    while (front && !isLive(front)) {
      // A stalled owner's tickets go together, so that they rejoin in their own order.
      if (front.owner === this.#owner.id) removeTicket(connection, sessionId, front.owner, front.serial);
      else evictOwner(connection, front.owner, sessionId);
      front = frontTicket(connection, sessionId);
    }
    const ticket = front && this.#own(front);
    if (!front || !ticket || ticket.claim) return undefined;
    grantFrontTicket(connection, sessionId);
    const claim = new HeldClaim(connection, {
      database: this.#database,
      sessionId,
      owner: this.#owner.id,
      serial: ticket.serial,
      newestFiring: ticket.newestFiring ?? 0,
      lease: () => this.#owner.lease(),
      isAlone: () => this.#tickets.size === 1,
      onAppend: () => this.#onAppend(sessionId),
      onRemoved: () => this.#forget(ticket),
      leave: () => this.#leave(ticket),
    });
    claim.sawCancels(front);
    return () => {
      if (!this.#stopWaiting(ticket)) return;
      ticket.claim = claim;
      ticket.resolve(claim);
    };
  }

  /** Rejects a ticket's claim, unless it has been granted. */
  #turnAway(ticket: Ticket | undefined, reason: unknown): void {
    if (!ticket || !this.#stopWaiting(ticket)) return;
    this.#tickets.delete(ticket.serial);
    ticket.reject(reason);
    void this.#leave(ticket);
  }

  async #leave(ticket: Ticket): Promise<void> {
    this.#leftovers.delete(ticket);
    try {
      await this.#database.write("volatile", (connection) =>
        removeTicket(connection, ticket.sessionId, this.#owner.id, ticket.serial),
      );
    } catch {
      this.#leftovers.add(ticket);
    }
    this.#forget(ticket);
  }

  #forget(ticket: Ticket): void {
    this.#tickets.delete(ticket.serial);
    this.#stopWaiting(ticket);
    this.#advance(ticket.sessionId);
  }

  /** Says whether the ticket was waiting. */
  #stopWaiting(ticket: Ticket): boolean {
    const waiters = this.#waiting.get(ticket.sessionId);
    if (!waiters?.delete(ticket)) return false;
    if (waiters.size === 0) this.#waiting.delete(ticket.sessionId);
    this.#poll.keepProcessAlive(this.#waiting.size > 0);
    return true;
  }

  #own(row: TicketRow): Ticket | undefined {
    return row.owner === this.#owner.id ? this.#tickets.get(row.serial) : undefined;
  }

  /** Judges tickets as of now, probing each other owner once. */
  #liveness({ withGrace } = { withGrace: true }): (row: TicketRow) => boolean {
    const seen = new Map<string, boolean>();
    return (row) => {
      if (row.owner === this.#owner.id) return this.#tickets.has(row.serial);
      const live = seen.get(row.owner) ?? this.#owner.sees(row.owner, withGrace);
      seen.set(row.owner, live);
      return live;
    };
  }
}
