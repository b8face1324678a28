import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { openPostgresStore } from "../../src/index.js";
import { createServer } from "../../src/server/index.js";
import { formatSuite } from "../support/format-suite.js";
import { payoutOptions } from "../support/payout.mjs";
import { postgresForThisFile, soon } from "./cluster.js";
import { sql } from "./postgres.mjs";

const postgres = postgresForThisFile();
const dump = gunzipSync(readFileSync(new URL("../fixtures/format-1/postgres.sql.gz", import.meta.url))).toString();

async function copyOfFormat1() {
  const url = await postgres.createDatabase();
  await sql(url, dump);
  return url;
}

formatSuite(async () => openPostgresStore({ url: await copyOfFormat1() }));

it("has a server run what a format 1 database has interrupted or queued", async () => {
  const url = await copyOfFormat1();
  const store = await openPostgresStore({ url });
  const { workflow: _, ...options } = payoutOptions(store, () => {});
  const server = await createServer(options);
  onTestFinished(() => server.close().then(() => store.close()));

  const standing = async (sessionId: string) => {
    const { status, state } = await store.head(sessionId);
    return `${status} in ${state}`;
  };
  await soon(() => Promise.all(["in-child", "in-script", "queued"].map(standing))).toEqual([
    "awaiting_decision in approve",
    "awaiting_decision in work",
    "awaiting_input in confirm",
  ]);
  expect(await sql(url, "SELECT max(format) FROM archmax.formats WHERE part = 'store'")).toEqual([{ max: 2 }]);
});
