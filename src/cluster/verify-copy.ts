import { isDeepStrictEqual } from "node:util";
import { headsOf } from "../runtime/care/removal.js";
import { encode } from "../store/encoding.js";
import { StoreError } from "../store/errors.js";
import type { SessionHead, SessionStore } from "../store/port.js";
import type { PostgresStore } from "../store/postgres/index.js";
import type { Inventory } from "../store/sqlite/inventory.js";

const SESSIONS_AT_ONCE = 8;

export interface Copy {
  source: SessionStore;
  inventory: Inventory;
  target: PostgresStore;
}

export type Copied = Record<"sessions" | "parked" | "records" | "files" | "firings" | "values", number>;

const blobsOf = (referrer: string): string =>
  `array(SELECT hash FROM archmax.blob_references WHERE referrer = ${referrer} ORDER BY hash) AS blobs`;
const selectSession = `SELECT ${blobsOf("key")} FROM archmax.sessions WHERE id = $1`;
const selectFiring = `SELECT session, body, ${blobsOf("-number")} FROM archmax.firings WHERE id = $1`;
const selectCounts = `
  SELECT (SELECT count(*)::int FROM archmax.sessions) AS sessions, (SELECT count(*)::int FROM archmax.firings) AS firings`;

/** Reads everything back from both stores and compares it, so it also notices a source that changed meanwhile. */
export async function verifyCopy(copy: Copy): Promise<Copied> {
  const { source, inventory, target } = copy;
  const copied: Copied = { sessions: 0, parked: 0, records: 0, files: 0, firings: 0, values: 0 };
  const hashes = new Set<string>();
  function compare(what: string, original: unknown, found: unknown): void {
    if (!isDeepStrictEqual(original, found)) throw mismatch(copy, what);
  }

  await eachSession(source, async (head) => {
    const { sessionId } = head;
    const what = `session '${sessionId}'`;
    const [records, blobs] = [await source.read(sessionId), await inventory.blobsOf(sessionId)];
    compare(what, head, await target.head(sessionId));
    compare(what, records, await target.read(sessionId));
    compare(what, [{ blobs }], await target.database.query(selectSession, [encode(sessionId)]));
    for (const hash of blobs) hashes.add(hash);
    copied.sessions++;
    copied.records += records.length;
    if (head.status.startsWith("awaiting")) copied.parked++;
  });
  for await (const { firing, blobs } of inventory.firings()) {
    const original = { session: encode(firing.sessionId), body: JSON.stringify(firing.body), blobs };
    const found = await target.database.query(selectFiring, [encode(firing.id)]);
    compare(`a queued firing of session '${firing.sessionId}'`, [original], found);
    for (const hash of blobs) hashes.add(hash);
    copied.firings++;
  }
  for (const hash of hashes) compare(`the file ${hash}`, await source.readBlob(hash), await target.readBlob(hash));
  for (const { space, key, value } of await inventory.values()) {
    compare(`one of the ${space}`, value, await target.values.get(space, key));
    copied.values++;
  }
  const { sessions, firings } = copied;
  compare("the number of sessions and firings", [{ sessions, firings }], await target.database.query(selectCounts));
  return { ...copied, files: hashes.size };
}

/** Several at a time, and no more are read ahead than are being worked on. */
export async function eachSession(store: SessionStore, work: (head: SessionHead) => Promise<void>): Promise<void> {
  const heads = headsOf({ store }, {});
  const workThrough = async (): Promise<void> => {
    for await (const head of heads) await work(head);
  };
  // A failure ends the generator, and so stops the others once they have finished what they hold.
  const results = await Promise.allSettled(Array.from({ length: SESSIONS_AT_ONCE }, workThrough));
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

export function mismatch({ target }: Copy, what: string): StoreError {
  return new StoreError(
    `The copy ${target.database.location} differs from the embedded store in ${what}, so one of them has been used ` +
      "since the copy began. To start over, stop everything that uses the embedded store and copy it into a new database.",
  );
}
