import { decode, encode, encodeOptional, rowOf } from "../encoding.js";
import { ClaimLostError, missingHead } from "../errors.js";
import type { Lease } from "../lease.js";
import { type Cancels, type InterruptListener, Interrupts } from "../listeners.js";
import type { Blob, Claim, Commit, NewNotice, QueuedFiring, SessionHead } from "../port.js";
import type { Database } from "./database.js";
import type { Owner } from "./owner.js";

/** A row of `archmax.serve`: the session as the grant found it. */
export interface GrantRow {
  serial: string;
  cancels: number;
  deaths: number;
  head: string | null;
  length: number;
  queued: [id: string, body: string][] | null;
}

/** What a claim needs from the line that granted it. */
export interface Line {
  database: Database;
  owner: Owner;
  onAppend(): void;
  /** The ticket is no longer in the store. */
  onRemoved(): void;
  /** Takes the ticket out of the store. Never rejects. */
  leave(): Promise<void>;
}

interface Written {
  stored: boolean;
  exceeded?: number | null;
}

const append = "archmax.append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";

const appendCountAndNotify = `
  SELECT stored, CASE WHEN stored THEN archmax.count_calls($11, $12) END AS exceeded,
    CASE WHEN stored THEN archmax.add_notices($3, $13, $14, $15, $16) END FROM ${append} stored`;

const forgetDeaths = `
  DELETE FROM archmax.deaths WHERE session = $3 AND EXISTS (SELECT FROM archmax.tickets WHERE owner = $1 AND serial = $2)`;

export class HeldClaim implements Claim {
  readonly stored: Claim["stored"];
  readonly queued: readonly QueuedFiring[];
  readonly deaths: number;
  readonly syncsEveryCommit = true;
  readonly #sessionId: string;
  readonly #line: Line;
  readonly #fence: string[];
  /** Undefined while the session is not stored. */
  #length: number | undefined;
  readonly #interrupts = new Interrupts();
  #writing = false;
  /** The lease under which the last write got past the fence. */
  #lease: Lease | undefined;

  constructor(sessionId: string, row: GrantRow, line: Line) {
    const head: SessionHead | null = JSON.parse(row.head ?? "null");
    this.stored = head ? { uid: head.uid, length: row.length } : undefined;
    this.queued = (row.queued ?? []).map(([id, body]) => ({ id: decode(id), sessionId, body: JSON.parse(body) }));
    this.deaths = row.deaths;
    this.#sessionId = sessionId;
    this.#line = line;
    this.#fence = [line.owner.id, row.serial, encode(sessionId)];
    this.#length = this.stored?.length;
    this.sawCancels(row);
  }

  onInterrupt(listener: InterruptListener): void {
    this.#interrupts.listen(listener);
  }

  stands(): boolean {
    return !this.#interrupts.ended && this.#line.owner.lease !== undefined && this.#lease?.stands === true;
  }

  async append(commit: Commit): Promise<number | undefined> {
    const { records, head, blobs, dequeue, giveBack = [], tally, notices = [], release = false } = commit;
    if (this.#interrupts.ended) throw new ClaimLostError(this.#sessionId);
    const exists = head !== undefined || this.#length !== undefined;
    if (!exists && (records.length > 0 || blobs?.length)) throw missingHead(this.#sessionId);
    if (commit.progress) await this.#line.database.query(forgetDeaths, this.#fence);
    const length = (this.#length ?? 0) + records.length;
    const row = head && rowOf(head);
    const values = [
      length,
      records.length > 0 ? JSON.stringify(records) : null,
      row && JSON.stringify({ ...row, inboxes: row.inboxes.length > 0 ? row.inboxes : null }),
      ...blobColumns(blobs),
      encodeOptional(dequeue),
      release,
    ];
    const { exceeded } = await (tally || giveBack.length > 0 || notices.length > 0
      ? this.#write(appendCountAndNotify, [
          ...values,
          giveBack,
          tally && JSON.stringify(tally),
          ...noticeColumns(notices),
        ])
      : this.#write(`SELECT ${append} AS stored`, values));
    if (exists) this.#length = length;
    if (release) {
      this.#interrupts.ended = true;
      this.#line.onRemoved();
    }
    if (records.length > 0) this.#line.onAppend();
    return exceeded ?? undefined;
  }

  async erase(): Promise<void> {
    if (this.#interrupts.ended) throw new ClaimLostError(this.#sessionId);
    await this.#write("SELECT archmax.erase($1, $2, $3) AS stored", []);
    this.#length = undefined;
  }

  async release(): Promise<void> {
    if (this.#interrupts.ended) return;
    this.#interrupts.ended = true;
    await this.#line.leave();
  }

  sawCancels(cancels: Cancels): void {
    this.#interrupts.sawCancels(cancels);
  }

  /** A write that is under way may itself have released the ticket, and finds out for itself if it has not. */
  sawNoTicket(): void {
    if (!this.#writing) this.lose();
  }

  lose(): void {
    this.#line.onRemoved();
    this.#interrupts.lose();
  }

  async #write(sql: string, values: unknown[]): Promise<Written> {
    const { lease } = this.#line.owner;
    this.#writing = true;
    try {
      const [row] = await this.#line.database.query<Written>(sql, [...this.#fence, ...values]);
      this.#lease = lease;
      if (row?.stored) return row;
    } finally {
      this.#writing = false;
    }
    this.lose();
    throw new ClaimLostError(this.#sessionId);
  }
}

/** The two arrays in which the schema's functions take blobs. */
export function blobColumns(blobs: readonly Blob[] = []): [hashes: string[], bytes: (Uint8Array | null)[]] {
  return [blobs.map(({ hash }) => hash), blobs.map(({ bytes }) => bytes ?? null)];
}

function noticeColumns(notices: readonly NewNotice[]): unknown[][] {
  return (["id", "receiver", "body", "createdAt"] as const).map((column) => notices.map((notice) => notice[column]));
}
