import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import type Sqlite from "better-sqlite3";
import { ConfigurationError } from "../../base/errors.js";
import { syncFolder } from "../../base/sync-folder.js";
import { newerFormat } from "../errors.js";
import { codeOf, damaged } from "./failures.js";
import { applicationId, migrations } from "./schema.js";

/** How long SQLite itself waits for a lock. It blocks the event loop meanwhile, so longer waits are timers. */
const blockingWaitMs = 3;

/** An open store of the right format. Each statement is prepared once, when it is first used. */
export class Connection {
  readonly location: string;
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  #durable = true;

  constructor(sqlite: Sqlite.Database, location: string) {
    this.#sqlite = sqlite;
    this.location = location;
  }

  /** Returns how many rows changed. */
  run(sql: string, ...parameters: unknown[]): number {
    return this.#prepare(sql).run(...parameters).changes;
  }

  /** Returns the new row's key. */
  insert(sql: string, ...parameters: unknown[]): number {
    return Number(this.#prepare(sql).run(...parameters).lastInsertRowid);
  }

  get<Row>(sql: string, ...parameters: unknown[]): Row | undefined {
    return this.#prepare(sql).get(...parameters) as Row | undefined;
  }

  /** The first column of the first row, which is quicker to get than a row. No other method may be given this `sql`. */
  value(sql: string, ...parameters: unknown[]): unknown {
    return this.#prepare(sql)
      .pluck()
      .get(...parameters);
  }

  all<Row>(sql: string, ...parameters: unknown[]): Row[] {
    return this.#prepare(sql).all(...parameters) as Row[];
  }

  /** A transaction that is not `durable` skips the fsync: it survives a crash of the process, but not of the machine. */
  transaction<Result>(durable: boolean, work: () => Result): Result {
    if (durable !== this.#durable) {
      this.#sqlite.exec(durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
      this.#durable = durable;
    }
    this.run("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } catch (error) {
      if (this.#sqlite.inTransaction) this.run("ROLLBACK");
      throw error;
    }
  }

  close(): void {
    this.#sqlite.close();
  }

  #prepare(sql: string): Sqlite.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      // A plus hides a parameter's value from the planner, which would otherwise plan the statement again on each call.
      statement = this.#sqlite.prepare(sql.replace(/[?@]/g, "+$&"));
      this.#statements.set(sql, statement);
    }
    return statement;
  }
}

export function connectToMemory(location: string): Connection {
  return new Connection(openDatabase(":memory:").exec(migrations.join("")), location);
}

/** Gives nothing if there is no store yet and `create` is false. Nothing is written before the format is known. */
export function connectToFile(file: string, location: string, create: boolean): Connection | undefined {
  if (!statSync(file, { throwIfNoEntry: false })) {
    if (!create) return undefined;
    createFiles(file);
  }
  const sqlite = openDatabase(file, { timeout: blockingWaitMs, fileMustExist: true });
  try {
    const format = formatOf(sqlite, location);
    if (format === 0 && !create) {
      sqlite.close();
      return undefined;
    }
    // Small pages waste the least room around a step's records. A short WAL is soon reused, and an fsync is cheaper
    // when the file has not grown; its size limit gives back what a large blob took. macOS needs `fullfsync` to flush.
    sqlite.exec(`
      PRAGMA page_size = 1024;
      PRAGMA journal_mode = WAL;
      PRAGMA synchronous = FULL;
      PRAGMA fullfsync = ON;
      PRAGMA wal_autocheckpoint = 500;
      PRAGMA journal_size_limit = 8000000;
    `);
    const connection = new Connection(sqlite, location);
    if (format < migrations.length) {
      connection.transaction(true, () => {
        // Another process may have got there first, so look again under the lock.
        const missing = migrations.slice(formatOf(sqlite, location));
        sqlite.exec(`${missing.join("")} PRAGMA user_version = ${migrations.length}`);
      });
    }
    return connection;
  } catch (error) {
    sqlite.close();
    throw error;
  }
}

/** 0 for a database with nothing in it. Throws unless it is that, or a store that this version can use. */
function formatOf(sqlite: Sqlite.Database, location: string): number {
  const { application, version, objects } = sqlite
    .prepare(
      `SELECT application_id AS application, user_version AS version, (SELECT count(*) FROM sqlite_schema) AS objects
       FROM pragma_application_id, pragma_user_version`,
    )
    .get() as { application: number; version: number; objects: number };
  if (application === 0 && version === 0 && objects === 0) return 0;
  if (application !== applicationId || version < 1) throw damaged(location, "it is another program's database");
  if (version > migrations.length) throw newerFormat(location, version, migrations.length);
  return version;
}

function createFiles(file: string): void {
  const directory = dirname(file);
  const created = mkdirSync(directory, { recursive: true, mode: 0o700 });
  // Only the store's own files are named, in case the folder holds others.
  writeIfAbsent(join(directory, ".gitignore"), `/.gitignore\n/${basename(file)}*\n/owners/\n`);
  // SQLite gives the WAL the same mode.
  writeIfAbsent(file, "");
  // SQLite syncs the folder, but not the folder's own entry in its parent.
  if (created) syncFolder(dirname(directory));
}

function writeIfAbsent(file: string, text: string): void {
  try {
    writeFileSync(file, text, { flag: "wx", mode: 0o600 });
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

let Database: typeof Sqlite | undefined;

/** The driver is loaded when it is first needed, and with `require`, which is some milliseconds quicker than an import. */
export function openDatabase(file: string, options?: Sqlite.Options): Sqlite.Database {
  Database ??= createRequire(import.meta.url)("better-sqlite3") as typeof Sqlite;
  return new Database(file, options);
}

function installedVersion(): string {
  return createRequire(import.meta.url)("better-sqlite3/package.json").version;
}

/** Version 13 ends Node 20 with a segmentation fault. It gets there by a lockfile, or by a switch of Node versions. */
export function checkDriver(node = process.versions.node, driver = installedVersion): void {
  if (Number.parseInt(node, 10) >= 22 || Number.parseInt(driver(), 10) < 13) return;
  throw new ConfigurationError(
    `better-sqlite3 ${driver()} needs Node.js 22 or later, and this is ${node}. ` +
      "Use a later Node.js, or run `npm install better-sqlite3@12`.",
  );
}
