// The way in to the PostgreSQL store. It imports none of it, because `pg` may not be installed.
import { ConfigurationError } from "../../base/errors.js";
import type { SessionStore } from "../port.js";
import type { PostgresStoreOptions } from "./options.js";

/** Opens a store that any number of processes, on any number of machines, may share. */
export async function openPostgresStore(options: PostgresStoreOptions): Promise<SessionStore> {
  const { createPostgresStore } = await needingPeers(import("./index.js"));
  return createPostgresStore(options);
}

/** Awaits the import of a module that needs the optional peer dependencies. */
export async function needingPeers<Module>(loading: Promise<Module>): Promise<Module> {
  try {
    return await loading;
  } catch (cause) {
    if (!(cause instanceof Error && "code" in cause && cause.code === "ERR_MODULE_NOT_FOUND")) throw cause;
    throw new ConfigurationError(
      "PostgreSQL needs two packages that are not installed with archmax-runtime. " +
        "Run: npm install pg@8 @dbos-inc/dbos-sdk@5.3.0",
      { cause },
    );
  }
}
