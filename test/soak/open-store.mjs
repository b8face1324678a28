import { openPostgresStore, openSqliteStore } from "../../dist/index.js";

export function openStore(location, leaseMs) {
  return location.startsWith("postgres://")
    ? openPostgresStore({ url: location, leaseMs })
    : openSqliteStore({ directory: location, leaseMs });
}
