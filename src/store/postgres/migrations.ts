import type pg from "pg";
import { newerFormat, StoreFormatError } from "../errors.js";
import { codeOf } from "./failures.js";
import { locks } from "./schema.js";

/** The first with `idle_session_timeout`, by which a stalled process is noticed. */
const oldestServer = 14;

export async function checkServer(client: pg.ClientBase, location: string): Promise<void> {
  const { rows } = await client.query<{ version: number; encoding: string }>(
    "SELECT current_setting('server_version_num')::int / 10000 AS version, current_setting('server_encoding') AS encoding",
  );
  for (const { version, encoding } of rows) {
    if (version < oldestServer) {
      throw new StoreFormatError(`The server ${location} is PostgreSQL ${version}. Use ${oldestServer} or later.`);
    }
    if (encoding !== "UTF8") {
      throw new StoreFormatError(`The database ${location} is encoded as ${encoding}. Create it with ENCODING 'UTF8'.`);
    }
  }
}

/**
 * Brings one part of the schema to its latest format, whole or not at all. Any number of processes may do so at once:
 * each takes the lock and then applies what is still missing. A schema that is up to date is only read.
 */
export async function migrate(
  client: pg.ClientBase,
  location: string,
  part: string,
  migrations: readonly string[],
): Promise<void> {
  if ((await formatOf(client, part)) < migrations.length) {
    const steps = migrations.map(
      (sql, index) => `
        INSERT INTO archmax.formats VALUES ('${part}', ${index + 1}) ON CONFLICT DO NOTHING;
        IF FOUND THEN ${sql} END IF;`,
    );
    // One message is one transaction. Reading the catalogue after the lock shows what its last holder created.
    await client.query(`
      SELECT pg_advisory_xact_lock(${locks.schema}, 0);
      DO $migration$ BEGIN
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'archmax') THEN CREATE SCHEMA archmax; END IF;
        CREATE TABLE IF NOT EXISTS archmax.formats (part text, format int, PRIMARY KEY (part, format));
        ${steps.join("")}
      END $migration$`);
  }
  const format = await formatOf(client, part);
  if (format > migrations.length) throw newerFormat(location, format, migrations.length);
}

async function formatOf(client: pg.ClientBase, part: string): Promise<number> {
  try {
    const sql = "SELECT max(format) AS format FROM archmax.formats WHERE part = $1";
    return (await client.query<{ format: number | null }>(sql, [part])).rows[0]?.format ?? 0;
  } catch (error) {
    const undefinedTable = codeOf(error) === "42P01";
    if (undefinedTable) return 0;
    throw error;
  }
}
