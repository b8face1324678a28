import { type HeadRow, rowOf } from "../encoding.js";
import { ClaimLostError, missingHead } from "../errors.js";
import type { Lease } from "../lease.js";
import { type Cancels, type InterruptListener, Interrupts } from "../listeners.js";
import type { Claim, Commit, QueuedFiring, SessionHead } from "../port.js";
import { dropBlobs, referToBlobs } from "./blobs.js";
import type { Connection } from "./connection.js";
import { countCall, giveBack } from "./counts.js";
import type { Database, Durability } from "./database.js";
import { dequeue, firingsUpTo } from "./firings.js";
import { addNotices, deleteNotices } from "./outbox.js";
import {
  appendRecords,
  checkedLength,
  deleteHead,
  deleteRecords,
  findSession,
  insertHead,
  updateHead,
} from "./sessions.js";
import { deathsOf, forgetDeaths, isAtFront, removeTicket, touchTicket } from "./tickets.js";

/** What a claim needs from the line that granted it. */
export interface Grant {
  database: Database;
  sessionId: string;
  owner: string;
  serial: number;
  /** The number of the newest firing that was waiting when the claim was asked for. */
  newestFiring: number;
  lease(): Lease | undefined;
  /** Whether this is the only claim that its handle holds or waits for. */
  isAlone(): boolean;
  onAppend(): void;
  /** The ticket is no longer in the store. */
  onRemoved(): void;
  /** Takes the ticket out of the store. Never rejects. */
  leave(): Promise<void>;
}

/** Nobody else writes the session while it is held, so an append need not read any of this again. */
interface Session {
  key: number;
  length: number;
  row: HeadRow;
}

export class HeldClaim implements Claim {
  readonly stored: Claim["stored"];
  readonly queued: readonly QueuedFiring[];
  readonly deaths: number;
  readonly syncsEveryCommit = false;
  readonly #grant: Grant;
  /** The lease under which the ticket was last seen at the front. */
  #lease: Lease | undefined;
  #session: Session | undefined;
  readonly #interrupts = new Interrupts();

  /** Reads the session in the transaction that grants the claim. */
  constructor(connection: Connection, grant: Grant) {
    this.#grant = grant;
    this.#lease = grant.lease();
    this.deaths = deathsOf(connection, grant.sessionId);
    this.queued = firingsUpTo(connection, grant.sessionId, grant.newestFiring);
    const found = findSession(connection, grant.sessionId);
    if (!found) return;
    const head: SessionHead = JSON.parse(found.head);
    const length = checkedLength(connection, grant.sessionId, found);
    this.#session = { key: found.key, length, row: rowOf(head) };
    this.stored = { uid: head.uid, length };
  }

  onInterrupt(listener: InterruptListener): void {
    this.#interrupts.listen(listener);
  }

  stands(): boolean {
    return !this.#interrupts.ended && this.#lease?.stands === true;
  }

  async append(commit: Commit): Promise<number | undefined> {
    const { sessionId, owner, serial } = this.#grant;
    const count = commit.records.length;
    const records = JSON.stringify(commit.records);
    const row = commit.head && rowOf(commit.head);
    let exceeded: number | undefined;
    await this.#write(commit.unsynced ? "volatile" : "durable", (connection) => {
      const session = row ? this.#saveHead(connection, row, count) : this.#session;
      if (!session && (count > 0 || commit.blobs?.length)) {
        throw missingHead(sessionId);
      }
      if (session && count > 0) appendRecords(connection, session.key, session.length + count, records);
      // Before the dequeue, so that a firing's blobs pass to the session and are not deleted on the way.
      if (session && commit.blobs) referToBlobs(connection, session.key, commit.blobs);
      if (commit.dequeue !== undefined) dequeue(connection, sessionId, commit.dequeue);
      for (const call of commit.giveBack ?? []) giveBack(connection, call);
      exceeded = commit.tally && countCall(connection, commit.tally);
      if (commit.notices) addNotices(connection, sessionId, commit.notices);
      if (commit.progress) forgetDeaths(connection, sessionId);
      if (commit.release) removeTicket(connection, sessionId, owner, serial);
      else if (count === 0) touchTicket(connection, sessionId, owner, serial);
      return session && { key: session.key, length: session.length + count, row: session.row };
    });
    if (commit.release) {
      this.#interrupts.ended = true;
      this.#grant.onRemoved();
    }
    this.#grant.onAppend();
    return exceeded;
  }

  erase(): Promise<void> {
    return this.#write("durable", (connection) => {
      for (const { id } of this.queued) dequeue(connection, this.#grant.sessionId, id);
      forgetDeaths(connection, this.#grant.sessionId);
      deleteNotices(connection, this.#grant.sessionId);
      if (!this.#session) return undefined;
      deleteRecords(connection, this.#session.key);
      dropBlobs(connection, this.#session.key);
      deleteHead(connection, this.#session.key, this.#session.row);
      return undefined;
    });
  }

  async release(): Promise<void> {
    if (this.#interrupts.ended) return;
    this.#interrupts.ended = true;
    await this.#grant.leave();
  }

  sawCancels(cancels: Cancels): void {
    this.#interrupts.sawCancels(cancels);
  }

  lose(): void {
    this.#grant.onRemoved();
    this.#interrupts.lose();
  }

  /** Runs `work` behind the fence, and keeps the session that it returns once that is stored. */
  async #write(durability: Durability, work: (connection: Connection) => Session | undefined): Promise<void> {
    const { database, sessionId, owner, serial } = this.#grant;
    if (this.#interrupts.ended) throw new ClaimLostError(sessionId);
    const lease = this.#grant.lease();
    const outcome = await database.write(
      durability,
      (connection) => (isAtFront(connection, sessionId, owner, serial) ? work(connection) : "lost"),
      this.#grant.isAlone(),
    );
    if (outcome === "lost") {
      this.lose();
      throw new ClaimLostError(sessionId);
    }
    this.#session = outcome;
    this.#lease = lease;
  }

  #saveHead(connection: Connection, row: HeadRow, added: number): Session {
    if (!this.#session) return { key: insertHead(connection, this.#grant.sessionId, row, added), length: 0, row };
    updateHead(connection, this.#session.key, this.#session.row, row, this.#session.length + added);
    return { ...this.#session, row };
  }
}
