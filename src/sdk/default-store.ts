import { join } from "node:path";
import { ConfigurationError } from "../base/errors.js";
import type { SessionStore } from "../store/port.js";
import { openPostgresStore } from "../store/postgres/open.js";
import { openSqliteStore } from "../store/sqlite/index.js";
import type { Environment } from "../workspace/config.js";

/** The store that the environment asks for: PostgreSQL at `ARCHMAX_DATABASE_URL`, or else SQLite in `sessions/`. */
export async function openDefaultStore(rootDir: string, env: Environment): Promise<SessionStore> {
  const url = env.ARCHMAX_DATABASE_URL?.trim();
  const lease = env.ARCHMAX_LEASE_MS?.trim();
  if (lease && !/^\d+$/.test(lease)) {
    throw new ConfigurationError(`ARCHMAX_LEASE_MS must be a whole number of milliseconds, not '${lease}'.`);
  }
  const leaseMs = lease ? Number(lease) : undefined;
  return url ? openPostgresStore({ url, leaseMs }) : openSqliteStore({ directory: embeddedStoreOf(rootDir), leaseMs });
}

export function embeddedStoreOf(rootDir: string): string {
  return join(rootDir, "sessions");
}
