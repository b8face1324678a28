import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { ConfigurationError } from "../../base/errors.js";
import { checkPosition } from "../paging.js";
import type { SessionHead, SessionStore } from "../port.js";
import { readBlob } from "./blobs.js";
import { Claims } from "./claims.js";
import { type Connection, checkDriver } from "./connection.js";
import { exceededBy } from "./counts.js";
import { Database } from "./database.js";
import { figureStore } from "./figures.js";
import { countFirings, enqueue, firingsUpTo, oldestFiring } from "./firings.js";
import { listSessions, sessionsContaining } from "./list-sessions.js";
import { namedValues } from "./named-values.js";
import { outbox } from "./outbox.js";
import { Owner } from "./owner.js";
import { Poll } from "./poll.js";
import { findSession, readRecords } from "./sessions.js";
import { Watchers } from "./watchers.js";

const defaultLeaseMs = 30_000;
/** The longest delay that a timer takes. */
const longestLeaseMs = 2 ** 31 - 1;

export type SqliteStoreOptions =
  | {
      /** The store's folder, on a local disk. The first write creates it. Any number of processes may share it. */
      directory: string;
      /** How long this process may stall before another may take over its sessions. 30 seconds by default. */
      leaseMs?: number;
    }
  | {
      /** Keeps the sessions in this process only, until the store is closed. */
      memory: true;
    };

/** Opens the embedded store. Nothing is read or created until it is used. */
export function openSqliteStore(options: SqliteStoreOptions): SessionStore {
  checkDriver();
  const onDisk = "directory" in options ? options : undefined;
  const directory = onDisk && resolve(onDisk.directory);
  const leaseMs = onDisk?.leaseMs ?? defaultLeaseMs;
  if (!(leaseMs > 0 && leaseMs <= longestLeaseMs)) {
    throw new ConfigurationError(`The store's leaseMs must be from 1 to ${longestLeaseMs}, not ${leaseMs}.`);
  }
  const database = new Database(directory);
  const owner = new Owner(directory, leaseMs);
  const poll = new Poll(database);
  const watchers = new Watchers(database, poll);
  const claims = new Claims(database, owner, poll, (sessionId) => watchers.appended(sessionId));
  // Private contexts in memory need no key on disk.
  const secret = onDisk ? undefined : randomUUID();
  let closing: Promise<void> | undefined;

  async function close(): Promise<void> {
    // Writes that were already asked for finish first, while their claims still stand.
    await database.close();
    claims.close();
    watchers.close();
    poll.stop();
    owner.close();
  }

  return {
    claim: (sessionId, claimOptions) => claims.claim(sessionId, claimOptions?.signal),
    requestCancel: (sessionId, by) => claims.requestCancel(sessionId, by),
    head: (sessionId) =>
      database.read((connection): SessionHead | undefined => {
        const session = findSession(connection, sessionId);
        return session && JSON.parse(session.head);
      }),
    async read(sessionId, from = 0) {
      checkPosition(from);
      return (await database.read((connection) => readRecords(connection, sessionId, from))) ?? [];
    },
    readBlob: (hash) => database.read((connection) => readBlob(connection, hash)),
    list: (query) => listSessions(database, query),
    containing: (texts) => sessionsContaining(database, texts),
    makeRoom: () => database.reserve?.release(),
    purge: async ({ mayWait }) => database.purger?.purge(mayWait),
    enqueue: (firing, blobs) => database.write("durable", (connection) => enqueue(connection, firing, blobs)),
    nextQueued: (sessionId) => database.read((connection) => oldestFiring(connection, sessionId)),
    queued: async (sessionId) =>
      (await database.read((connection) => firingsUpTo(connection, sessionId, Number.MAX_SAFE_INTEGER))) ?? [],
    queueLength: async (of) => (await database.read((connection) => countFirings(connection, of))) ?? 0,
    abandoned: () => claims.abandoned(),
    deaths: (sessionId) => claims.deaths(sessionId),
    async exceededBy(tally) {
      // A first call can pass a ceiling by itself, so a store that does not exist yet must answer too.
      const look = (connection: Connection): { index?: number } => ({ index: exceededBy(connection, tally) });
      return ((await database.read(look)) ?? (await database.write("volatile", look))).index;
    },
    watch: (sessionId, onAppend) => watchers.watch(sessionId, onAppend),
    ...(secret && { secret: () => secret }),
    values: namedValues(database),
    outbox: outbox(database),
    figures: figureStore(database),
    close: () => (closing ??= close()),
  };
}
