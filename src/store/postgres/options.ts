export interface PostgresStoreOptions {
  /** Like `postgres://user:password@host:5432/database`. The database must exist; its schema is created on first use. */
  url: string;
  /** How long this process may stall, or be cut off, before another takes over its sessions. 10 seconds by default. */
  leaseMs?: number;
}
