import { InvalidInputError } from "../base/errors.js";
import type { SessionHead, SessionQuery } from "./port.js";

export type Order = NonNullable<SessionQuery["order"]>;

export const rankColumns = { newest: "created", waiting: "updated", due: "wake" } as const;

/** A stored head, with its place in the order of a listing. */
export interface RankedHead {
  head: string;
  rank: number;
  key: number;
}

export function checkLimit(limit: number): void {
  if (!Number.isSafeInteger(limit) || limit < 1) {
    throw new InvalidInputError(`The limit must be a whole number from 1 up, not ${limit}.`);
  }
}

export function checkPosition(from: number): void {
  if (!Number.isSafeInteger(from) || from < 0) {
    throw new InvalidInputError(`A position in a session must be a whole number from 0 up, not ${from}.`);
  }
}

/** `rows` has one more than `limit` when there is a next page. */
export function pageOf(rows: RankedHead[], order: Order, limit: number): { heads: SessionHead[]; next?: string } {
  const heads = rows.slice(0, limit).map((row): SessionHead => JSON.parse(row.head));
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return last ? { heads, next: writeCursor(order, last.rank, last.key) } : { heads };
}

function writeCursor(order: Order, rank: number, key: number): string {
  return Buffer.from(`${order} ${rank} ${key}`).toString("base64url");
}

export function readCursor(cursor: string, order: Order): { rank: number; key: number } {
  const [, rank = Number.NaN, key = Number.NaN] = Buffer.from(cursor, "base64url").toString().split(" ", 3).map(Number);
  if (!Number.isFinite(rank) || !Number.isSafeInteger(key) || writeCursor(order, rank, key) !== cursor) {
    throw new InvalidInputError(
      "The cursor is not one that this listing gave. Pass the `next` of the page before, or leave it out to start over.",
    );
  }
  return { rank, key };
}
