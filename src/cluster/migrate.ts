// Copies an embedded store into PostgreSQL. The source is only read, so it is possible to go back to it.

import { isDeepStrictEqual } from "node:util";
import { ConfigurationError } from "../base/errors.js";
import { headsOf } from "../runtime/log/listing.js";
import { encode } from "../store/encoding.js";
import { missingBlob, StoreError } from "../store/errors.js";
import type { Blob, SessionHead, SessionStore } from "../store/port.js";
import { createPostgresStore, type PostgresStore } from "../store/postgres/index.js";
import { openSqliteStore } from "../store/sqlite/index.js";
import { Inventory } from "../store/sqlite/inventory.js";

const RECORDS_A_COMMIT = 500;
/** The named value that says how far a copy has come. */
const PROGRESS = ["migration", "progress"] as const;

const selectOtherOwners = `
  SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE locktype = 'advisory' AND objsubid = 1 AND datname = current_database() AND application_name = 'archmax'`;

const insertInto = (table: "counts" | "figures"): string => `
  INSERT INTO archmax.${table} SELECT * FROM json_populate_recordset(NULL::archmax.${table}, $1) ON CONFLICT DO NOTHING`;

/** A copy that was interrupted is finished by asking again. One that was finished is only verified again. */
export async function migrateStore(directory: string, url: string): Promise<Copied & { location: string }> {
  const target = createPostgresStore({ url });
  const copy: Copy = { source: openSqliteStore({ directory }), inventory: new Inventory(directory), target };
  try {
    await checkSource(copy.inventory, directory);
    const progress = await target.values.get(...PROGRESS);
    await checkTarget(target, progress === undefined);
    if (progress !== "done") {
      await target.values.swap(...PROGRESS, undefined, "begun");
      await copyAll(copy);
    }
    const copied = await verifyCopy(copy);
    await target.values.swap(...PROGRESS, "begun", "done");
    return { ...copied, location: target.database.location };
  } finally {
    await Promise.all([copy.source.close(), copy.inventory.close(), target.close()]);
  }
}

async function checkSource(inventory: Inventory, directory: string): Promise<void> {
  if (!(await inventory.exists())) {
    throw new ConfigurationError(`There is no session store in ${directory} to copy. Name the workspace with --root.`);
  }
  if (inventory.isInUse()) {
    throw new ConfigurationError(
      `A process is using the session store in ${directory}. Stop it first, or its sessions would run in both places.`,
    );
  }
}

async function checkTarget(target: PostgresStore, mustBeEmpty: boolean): Promise<void> {
  const { database } = target;
  if (mustBeEmpty && (await target.list({ limit: 1 })).heads.length + (await target.queueLength()) > 0) {
    throw new ConfigurationError(
      `The database ${database.location} already has sessions. Copy into one that has none.`,
    );
  }
  if ((await database.query(selectOtherOwners)).length > 0) {
    throw new ConfigurationError(
      `A process is using the database ${database.location}. Stop it first, or it would run half-copied sessions.`,
    );
  }
}

async function copyAll(copy: Copy): Promise<void> {
  const { inventory, target } = copy;
  await eachSession(copy.source, (head) => copySession(copy, head));
  for await (const { firing, under, blobs } of inventory.firings()) {
    await target.enqueue({ ...firing, ...under }, await Promise.all(blobs.map((hash) => blobToSend(copy, hash))));
  }
  for (const table of ["counts", "figures"] as const) {
    for await (const rows of inventory[table]()) await target.database.query(insertInto(table), [JSON.stringify(rows)]);
  }
  for (const { space, key, value } of await inventory.values()) {
    await target.values.swap(space, key, await target.values.get(space, key), value);
  }
}

async function copySession(copy: Copy, head: SessionHead): Promise<void> {
  const { sessionId, uid } = head;
  const records = await copy.source.read(sessionId);
  const claim = await copy.target.claim(sessionId);
  try {
    const { stored = { uid, length: 0 } } = claim;
    if (stored.uid !== uid || stored.length > records.length) throw mismatch(copy, `session '${sessionId}'`);
    let next = stored.length;
    do {
      await claim.append({ records: records.slice(next, next + RECORDS_A_COMMIT), head });
      next += RECORDS_A_COMMIT;
    } while (next < records.length);
    const notices = await copy.inventory.noticesOf(sessionId);
    if (notices.length > 0) await claim.append({ records: [], notices });
    for (const hash of await copy.inventory.blobsOf(sessionId)) {
      await claim.append({ records: [], blobs: [await blobToSend(copy, hash)] });
    }
  } finally {
    await claim.release();
  }
}

/** Many sessions share a definition's snapshot, whose bytes need cross only once. */
async function blobToSend({ source, target }: Copy, hash: string): Promise<Blob> {
  if ((await target.database.query("SELECT FROM archmax.blobs WHERE hash = $1", [hash])).length > 0) return { hash };
  const bytes = await source.readBlob(hash);
  if (!bytes) throw missingBlob(hash);
  return { hash, bytes };
}

const SESSIONS_AT_ONCE = 8;

interface Copy {
  source: SessionStore;
  inventory: Inventory;
  target: PostgresStore;
}

export type Copied = Record<"sessions" | "parked" | "records" | "files" | "firings" | "values", number>;

const blobsOf = (referrer: string): string =>
  `array(SELECT hash FROM archmax.blob_references WHERE referrer = ${referrer} ORDER BY hash) AS blobs`;
const selectSession = `SELECT ${blobsOf("key")} FROM archmax.sessions WHERE id = $1`;
const selectFiring = `SELECT session, body, ${blobsOf("-number")} FROM archmax.firings WHERE id = $1`;
const selectMissingCounts = `
  SELECT counter FROM json_populate_recordset(NULL::archmax.counts, $1) given
  WHERE NOT EXISTS (SELECT FROM archmax.counts WHERE call = given.call AND counts = given)`;
const selectCounts = `
  SELECT (SELECT count(*)::int FROM archmax.sessions) AS sessions, (SELECT count(*)::int FROM archmax.firings) AS firings`;

/** Reads everything back from both stores and compares it, so it also notices a source that changed meanwhile. */
async function verifyCopy(copy: Copy): Promise<Copied> {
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
  for await (const rows of inventory.counts()) {
    compare("what limits have counted", [], await target.database.query(selectMissingCounts, [JSON.stringify(rows)]));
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
async function eachSession(store: SessionStore, work: (head: SessionHead) => Promise<void>): Promise<void> {
  const heads = headsOf({ store }, {});
  const workThrough = async (): Promise<void> => {
    for await (const head of heads) await work(head);
  };
  // A failure ends the generator, and so stops the others once they have finished what they hold.
  const results = await Promise.allSettled(Array.from({ length: SESSIONS_AT_ONCE }, workThrough));
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

function mismatch({ target }: Copy, what: string): StoreError {
  return new StoreError(
    `The copy ${target.database.location} differs from the embedded store in ${what}, so one of them has been used ` +
      "since the copy began. To start over, stop everything that uses the embedded store and copy it into a new database.",
  );
}
