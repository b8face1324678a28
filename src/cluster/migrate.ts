// Copies an embedded store into PostgreSQL. The source is only read, so going back is a matter of unsetting the URL.
import { ConfigurationError } from "../base/errors.js";
import { missingBlob } from "../store/errors.js";
import type { Blob, SessionHead } from "../store/port.js";
import { createPostgresStore, type PostgresStore } from "../store/postgres/index.js";
import { openSqliteStore } from "../store/sqlite/index.js";
import { Inventory } from "../store/sqlite/inventory.js";
import { type Copied, type Copy, eachSession, mismatch, verifyCopy } from "./verify-copy.js";

const RECORDS_A_COMMIT = 500;
/** The named value that says how far a copy has come. */
const PROGRESS = ["migration", "progress"] as const;

const selectOtherOwners = `
  SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE locktype = 'advisory' AND objsubid = 1 AND datname = current_database() AND application_name = 'archmax'`;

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
  for await (const { firing, blobs } of inventory.firings()) {
    await target.enqueue(firing, await Promise.all(blobs.map((hash) => blobToSend(copy, hash))));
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
