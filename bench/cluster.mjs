// Workers on a PostgreSQL of their own: how they scale, how soon one takes over from another, and what a step costs.
// Usage: node bench/cluster.mjs [scaling] [takeover] [cost] [backlog]
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createRuntime } from "../dist/index.js";
import { fleetOf } from "../test/cluster/fleet.mjs";
import { sql, startPostgres } from "../test/cluster/postgres.mjs";

const SCALING_TARGET = 2.5;
const TAKEOVER_TARGET_MS = 2_000;
const WORKFLOW = `
states:
  work:
    instructions: Look things up, then answer.
    triggers: { manual: }
    tools: { allow: [look_up] }
`;
// Random bytes, so that compression flatters no figure.
const CONFIG = `
import { randomBytes } from "node:crypto";
const handler = () => randomBytes(750).toString("base64");
export default { tools: { look_up: { description: "Gives 1 kB.", inputSchema: { type: "object" }, handler } } };
`;

/** Calls the tool as many times as the user's message says, and then answers. */
async function startModel(latencyMs) {
  const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
    const { messages } = await json(request);
    server.emit("asked");
    if (latencyMs === Number.POSITIVE_INFINITY) return;
    await sleep(latencyMs);
    const calls =
      messages.filter(({ role }) => role === "tool").length < Number(messages[1].content.split("\n").at(-1));
    const call = { index: 0, id: "a", function: { name: "look_up", arguments: "{}" } };
    const delta = calls ? { tool_calls: [call] } : { content: "Done." };
    const chunk = { choices: [{ index: 0, delta, finish_reason: calls ? "tool_calls" : "stop" }] };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  return server;
}

async function withCluster(latencyMs, measure) {
  const [model, url] = await Promise.all([startModel(latencyMs), postgres.createDatabase()]);
  const modelUrl = `http://127.0.0.1:${model.address().port}/v1`;
  const env = { ARCHMAX_DATABASE_URL: url, ARCHMAX_API_BASE_URL: modelUrl, ARCHMAX_MODEL: "bench" };
  const fleet = fleetOf(root, env);
  const runtime = await createRuntime({ workspace: { rootDir: root }, env });
  const workflow = await runtime.workflow();
  const value = async (query) => Number(Object.values((await sql(url, query))[0])[0]);
  const workers = (count, concurrency) =>
    Promise.all(Array.from({ length: count }, () => fleet.worker("--concurrency", `${concurrency}`)));

  async function fire(sessions, steps) {
    let left = sessions;
    const sender = async () => {
      while (left-- > 0) await workflow.enqueue(undefined, { message: `${steps}` });
    };
    await Promise.all(Array.from({ length: 16 }, sender));
  }
  async function untilCompleted(sessions) {
    while ((await value("SELECT count(*) FROM archmax.sessions WHERE status = 'completed'")) < sessions) {
      assert.deepEqual((await runtime.store.list({ statuses: ["failed", "rejected"], limit: 1 })).heads, []);
      await sleep(500);
    }
  }
  /** From the first session's start to the last one's end. */
  const rate = () =>
    value("SELECT 1000 * count(*) / (max(updated) - min(created)) FROM archmax.sessions WHERE status = 'completed'");

  try {
    return await measure({ model, value, workers, fire, untilCompleted, rate });
  } finally {
    await fleet.close();
    await runtime.close();
    model.close().closeAllConnections();
  }
}

const benchmarks = {
  async scaling() {
    const rates = [];
    for (const count of [1, 3]) {
      const rate = await withCluster(500, async ({ workers, fire, untilCompleted, rate }) => {
        await workers(count, 10);
        await fire(300, 1);
        await untilCompleted(300);
        return rate();
      });
      rates.push(rate);
      console.log(`${count} × --concurrency 10, two calls of a 500 ms model: ${rate.toFixed(1)} sessions/s`);
    }
    const factor = rates[1] / rates[0];
    console.log(`Three workers do ${factor.toFixed(2)}x the sessions of one (target ${SCALING_TARGET}x)`);
    if (factor < SCALING_TARGET) process.exitCode = 1;
  },

  async takeover() {
    const times = [];
    for (let round = 0; round < 10; round++) {
      await withCluster(Number.POSITIVE_INFINITY, async ({ model, workers, fire }) => {
        const [victim] = await workers(1, 10);
        await Promise.all([once(model, "asked"), fire(1, 0)]);
        await workers(2, 10);
        await sleep(500 + 37 * round);
        const killedAt = performance.now();
        victim.signal("SIGKILL");
        await once(model, "asked");
        times.push(Math.round(performance.now() - killedAt));
      });
    }
    times.sort((left, right) => left - right);
    console.log(`From kill -9 to the next worker's model call: median ${times[5]} ms, slowest of 10 ${times[9]} ms`);
    if (times[9] >= TAKEOVER_TARGET_MS) process.exitCode = 1;
  },

  /** A step's cost is the difference between sessions of 20 steps and of none. */
  async cost() {
    const sessions = 500;
    const meters = {
      "write transactions": "SELECT pg_snapshot_xmax(pg_current_snapshot())",
      "WAL bytes": "SELECT pg_current_wal_insert_lsn() - '0/0'",
      "stored bytes":
        "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables " +
        "WHERE schemaname = 'archmax' AND relname NOT IN ('tickets', 'firings')",
    };
    const costOf = (steps) =>
      withCluster(0, async ({ workers, fire, untilCompleted, value, rate }) => {
        await workers(2, 50);
        const read = () => Promise.all(Object.values(meters).map(value));
        const before = await read();
        await fire(sessions, steps);
        await untilCompleted(sessions);
        return { each: (await read()).map((after, index) => (after - before[index]) / sessions), rate: await rate() };
      });
    const [bare, long] = [await costOf(0), await costOf(20)];
    for (const [index, name] of Object.keys(meters).entries()) {
      const step = (long.each[index] - bare.each[index]) / 20;
      console.log(`${name}: ${bare.each[index].toFixed(1)} a session of one answer, ${step.toFixed(1)} a step`);
    }
    console.log(`With a model that answers at once: ${(20 * long.rate).toFixed(0)} steps/s`);
  },

  /** DBOS looks at every waiting session each time that it takes some. */
  async backlog() {
    for (const waiting of [2_000, 10_000, 50_000]) {
      await withCluster(0, async ({ workers, fire, untilCompleted, rate }) => {
        await fire(waiting, 0);
        await workers(2, 50);
        await untilCompleted(2_000);
        console.log(`With ${waiting} sessions of one answer waiting: ${(await rate()).toFixed(0)} sessions/s`);
      });
    }
  },
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(benchmarks);
for (const name of chosen) assert.ok(name in benchmarks, `Choose from: ${Object.keys(benchmarks).join(", ")}.`);
const postgres = await startPostgres();
const root = mkdtempSync(join(tmpdir(), "archmax-bench-"));
try {
  mkdirSync(join(root, "workflows", "work"), { recursive: true });
  writeFileSync(join(root, "workflows", "work", "workflow.yaml"), WORKFLOW);
  writeFileSync(join(root, "archmax.config.mjs"), CONFIG);
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
  for (const name of chosen) await benchmarks[name]();
} finally {
  rmSync(root, { recursive: true, force: true });
  await postgres.close();
}
