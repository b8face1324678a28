import { createRequire } from "node:module";
import type Sqlite from "better-sqlite3";
import { ConfigurationError } from "../../base/errors.js";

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
