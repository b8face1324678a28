// node bench/search.mjs [sessions], after a build
// Times searches through the SDK among many stored sessions, on both stores. Exits 1 if a median passes the target.
import { ok } from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createAgent, openPostgresStore, openSqliteStore } from "../dist/index.js";
import { sql, startPostgres } from "../test/cluster/postgres.mjs";
import { figure, hardware, median } from "./figures.mjs";
import { writeFiles } from "./files.mjs";

const TARGET_MS = 50;
const AT_ONCE = 100;
const size = Number(process.argv[2] ?? 100_000);
const NAMES = ["Ada", "Bo", "Chidi", "Dana", "Emil", "Fumi", "Gita"];

/** Each with the fewest sessions that it must find. */
const SEARCHES = {
  "one id": [`ticket-${size - 1}`, 1],
  "one address": ["customer7@example.com", 1],
  "the start of a tenth of the ids": ["ticket-1", 50],
  "a name in a seventh of the titles": ["chidi", 50],
  "a word in every session": ["example", 50],
  "one letter": ["c", 50],
  nothing: ["zebra", 0],
  "two common words that are never together": ["ada chidi", 0],
};

async function fill(workflow) {
  let started = 0;
  async function work() {
    while (started < size) {
      const number = started++;
      const variables = {
        title: `Refund for ${NAMES[number % NAMES.length]}`,
        customer: `customer${number}@example.com`,
      };
      await workflow.send(`ticket-${number}`, { message: "Hello.", variables });
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}

async function measure(name, sessionStore, settle) {
  const model = { id: "instant", answer: async () => ({ text: "Hello.", calls: [] }) };
  const { workflow, sessions, close } = await createAgent({ workspace: { rootDir, sessionStore }, model });
  await fill(workflow);
  await settle?.();
  console.log(`\n${name}, ${size} sessions: a page of 50, as the median of 9`);
  for (const [title, [search, least]] of Object.entries(SEARCHES)) {
    const times = [];
    while (times.length < 9) {
      const start = performance.now();
      ok((await sessions.page({ search, limit: 50 })).sessions.length >= least, title);
      times.push(performance.now() - start);
    }
    console.log(`${figure(median(times)).padStart(8)} ms  ${title}`);
    if (median(times) > TARGET_MS) process.exitCode = 1;
  }
  const start = performance.now();
  await sessions.erase({ variable: "customer", value: "customer7@example.com", confirm: true });
  console.log(`${figure(performance.now() - start).padStart(8)} ms  to erase one customer, once`);
  await close();
  await sessionStore.close();
}

const rootDir = mkdtempSync(join(tmpdir(), "archmax-search-"));
const postgres = await startPostgres();
try {
  console.log(hardware());
  writeFiles(rootDir, {
    "workflows/w/workflow.yaml": "states: { a: { instructions: Answer., triggers: { manual: } } }",
  });
  await measure("SQLite", openSqliteStore({ directory: join(rootDir, "sessions") }));
  const url = await postgres.createDatabase();
  // As autovacuum would have left it.
  await measure("PostgreSQL", await openPostgresStore({ url }), () => sql(url, "VACUUM ANALYZE"));
} finally {
  await postgres.close();
  rmSync(rootDir, { recursive: true });
}
