import { createRequire } from "node:module";

const { name, version } = createRequire(import.meta.url)("archmax-runtime/package.json");

/** How this package introduces itself to MCP clients and servers. */
export const IMPLEMENTATION: { name: string; version: string } = { name, version };

/** The key in a call's `_meta` that marks a repeat of the same call. */
export const IDEMPOTENCY_KEY = "archmax/idempotencyKey";
