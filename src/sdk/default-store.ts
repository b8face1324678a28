import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { ConfigurationError } from "../base/errors.js";
import type { KeySources } from "../runtime/log/context-keys.js";
import type { SessionStore } from "../store/port.js";
import { openPostgresStore } from "../store/postgres/open.js";
import { openSqliteStore } from "../store/sqlite/index.js";
import type { Environment } from "../workspace/config.js";

const MOVED_FILE = "moved.txt";

/** The store that the environment asks for: PostgreSQL at `ARCHMAX_DATABASE_URL`, or else SQLite in `sessions/`. */
export async function openDefaultStore(rootDir: string, env: Environment): Promise<SessionStore> {
  const url = env.ARCHMAX_DATABASE_URL?.trim();
  const lease = env.ARCHMAX_LEASE_MS?.trim();
  if (lease && !/^\d+$/.test(lease)) {
    throw new ConfigurationError(`ARCHMAX_LEASE_MS must be a whole number of milliseconds, not '${lease}'.`);
  }
  const leaseMs = lease ? Number(lease) : undefined;
  if (url) return openPostgresStore({ url, leaseMs });
  const directory = embeddedStoreOf(rootDir);
  const store = openSqliteStore({ directory, leaseMs });
  const marker = join(directory, MOVED_FILE);
  if (!existsSync(marker)) return store;
  const refuse = async (): Promise<never> => {
    throw new ConfigurationError(
      `The sessions in ${directory} were moved to PostgreSQL, and would run twice if they ran here too. Set ARCHMAX_DATABASE_URL, or delete ${marker} to go back.`,
    );
  };
  return { ...store, claim: refuse, enqueue: refuse };
}

/** From now on the embedded store can be read, but runs nothing. */
export function markAsMoved(directory: string, location: string): void {
  writeFileSync(join(directory, MOVED_FILE), `Moved to ${location}. Delete this file to run sessions here again.\n`);
}

export function embeddedStoreOf(rootDir: string): string {
  return join(rootDir, "sessions");
}

/**
 * The key of an embedded store goes with its workspace, and that of a database with the user, whichever folder they
 * deploy to. Each place stands in for the other where that is read-only. A store in memory needs neither.
 */
export function contextKeySources(rootDir: string, env: Environment, store: SessionStore): KeySources {
  const { secret } = store as { secret?: KeySources["secret"] };
  function folders(): string[] {
    const state = env.XDG_STATE_HOME || join(env.HOME || homedir(), ".local", "state");
    const [inWorkspace, inHome] = [join(rootDir, ".context-keys"), join(state, "archmax", "context-keys")];
    if (store.relay) return [inHome, inWorkspace];
    return secret ? [] : [inWorkspace, inHome];
  }
  return { given: env.ARCHMAX_CONTEXT_KEY, folders, secret: () => secret?.() };
}
