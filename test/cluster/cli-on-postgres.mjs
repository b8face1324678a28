// The built CLI, on a database that is named after its --root and made on first use.
import { createHash } from "node:crypto";
import { sql } from "./postgres.mjs";

const ALREADY_EXISTS = ["42P04", "23505"];
const root = process.argv[process.argv.lastIndexOf("--root") + 1];
const database = `workspace_${createHash("sha256").update(root).digest("hex").slice(0, 16)}`;

await sql(process.env.POSTGRES_URL, `CREATE DATABASE ${database}`).catch((error) => {
  if (!ALREADY_EXISTS.includes(error.code)) throw error;
});
process.env.ARCHMAX_DATABASE_URL = new URL(database, process.env.POSTGRES_URL).href;
await import("../../dist/cli.js");
