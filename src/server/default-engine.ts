import { embeddedEngine } from "../engine/embedded-engine.js";
import type { Engine, EngineOptions } from "../engine/port.js";
import type { SessionStore } from "../store/port.js";
import type { PostgresStore } from "../store/postgres/index.js";
import { needingPeers } from "../store/postgres/open.js";

/** The engine that goes with the runtime's store. */
export async function defaultEngine(options: EngineOptions): Promise<Engine> {
  const { store } = options.runtime;
  if (!isOnPostgres(store)) return embeddedEngine(options);
  const { clusterEngine } = await needingPeers(import("../cluster/engine.js"));
  return clusterEngine(options, store);
}

function isOnPostgres(store: SessionStore): store is PostgresStore {
  return "dialect" in store && store.dialect === "postgres";
}
