import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { createPostgresStore } from "../../src/store/postgres/index.js";
import { writeFiles } from "../support/workspace.js";
import { clusterOf, postgresForThisFile, scripted, soon } from "./cluster.js";
import { fleetOf } from "./fleet.mjs";
import { sql } from "./postgres.mjs";
import { startProxy } from "./proxy.mjs";

const postgres = postgresForThisFile();
const gated = scripted("gated", `await tools.gate({}); await tools.effect({ what: "after" });`);

/** A cluster with a second fleet, whose processes reach the database through a proxy. */
async function partitionable(files, settings = {}) {
  const url = await postgres.createDatabase();
  const cluster = await clusterOf(url, files, settings);
  const proxy = await startProxy(url);
  const remote = fleetOf(cluster.root, { ...cluster.env, ARCHMAX_DATABASE_URL: proxy.url });
  onTestFinished(() => remote.close().then(proxy.close));
  return { ...cluster, proxy, remote };
}

it.each([2_000, 15_000])("works again within 15 s of a partition of %i ms", { timeout: 90_000 }, async (cutMs) => {
  const { root, proxy, remote, fire, ledger, status } = await partitionable(gated);
  const { url, token } = await remote.server();
  const health = async () => (await fetch(`${url}/healthz`)).status;
  await fire("gated", "before");
  await soon(() => ledger("gate")).toHaveLength(1);
  expect(await health()).toBe(200);

  proxy.cut();
  const cutAt = Date.now();
  expect(await health()).toBe(503);
  expect(Date.now() - cutAt).toBeLessThan(5_000);
  await fire("gated", "during");
  writeFileSync(join(root, "open"), "");
  await sleep(cutAt + cutMs - Date.now());
  proxy.heal();
  const healedAt = Date.now();

  await soon(health).toBe(200);
  const headers = { authorization: `Bearer ${token}` };
  const answer = await fetch(`${url}/v1/workflows/gated/triggers/manual`, { method: "POST", headers });
  expect(await answer.json()).toMatchObject({ kind: "completed" });
  await soon(() => Promise.all(["before", "during"].map(status))).toEqual(["completed", "completed"]);
  console.info(`Service was back ${Date.now() - healedAt} ms after a partition of ${healedAt - cutAt} ms.`);
  expect(Date.now() - healedAt).toBeLessThan(15_000);
  expect(ledger("after")).toHaveLength(3);
});

it("keeps its sessions through a partition that is shorter than the lease", async () => {
  const { root, proxy, remote, fire, ledger, status } = await partitionable(gated);
  await remote.worker();
  await fire("gated", "s");
  await soon(() => ledger("gate")).toHaveLength(1);
  proxy.cut();
  proxy.heal();
  await sleep(11_500);
  expect([existsSync(join(root, "aborted")), ledger("gate").length]).toEqual([false, 1]);
  writeFileSync(join(root, "open"), "");
  await soon(() => status("s")).toBe("completed");
});

it("aborts a running tool's signal when a partition outlasts the lease", async () => {
  const { root, proxy, remote, fire, ledger } = await partitionable(gated, { ARCHMAX_LEASE_MS: "2000" });
  await remote.worker();
  await fire("gated", "s");
  await soon(() => ledger("gate")).toHaveLength(1);
  proxy.cut();
  await soon(() => existsSync(join(root, "aborted")), 5_000).toBe(true);
});

it("leaves no connection on the server after a partition", async () => {
  const url = await postgres.createDatabase();
  const proxy = await startProxy(url);
  onTestFinished(proxy.close);
  const store = createPostgresStore({ url: proxy.url });
  await Promise.all(["a", "b", "c"].map((id) => store.head(id)));
  const open = () =>
    sql(url, "SELECT FROM pg_stat_activity WHERE application_name = 'archmax' AND datname = current_database()");
  expect(await open()).not.toEqual([]);
  proxy.cut();
  await soon(open, 25_000).toEqual([]);
  proxy.heal();
  await store.close();
});

it("lets a slow statement finish", async () => {
  const store = createPostgresStore({ url: await postgres.createDatabase() });
  onTestFinished(() => store.close());
  expect(await store.database.query("SELECT pg_sleep(4)", [], { once: true })).toHaveLength(1);
});

it("goes on ticking and working when a worker's clock has run a day fast", async () => {
  const cron = scripted("cron", `await tools.effect({ what: variables.scheduled_at });`, { schedule: "* * * * * *" });
  const { root, env, ledger } = await clusterOf(await postgres.createDatabase(), cron);
  writeFiles(root, {
    "clock.cjs": `const { now } = Date; let ahead = 0; Date.now = () => now() + ahead;
      process.on("SIGUSR2", () => { ahead = 86_400_000 - ahead; });`,
  });
  const fleet = fleetOf(root, { ...env, NODE_OPTIONS: `--require ${join(root, "clock.cjs")}` });
  onTestFinished(fleet.close);
  const worker = await fleet.worker();
  await soon(() => ledger().length).toBeGreaterThan(0);
  worker.signal("SIGUSR2");
  await sleep(2_000);
  worker.signal("SIGUSR2");

  const corrected = Date.now();
  const ticks = () =>
    ledger()
      .map(({ what }) => Date.parse(what))
      .sort();
  await soon(() => ticks().at(-1), 15_000).toBeGreaterThan(corrected + 2_000);
  await soon(() => ticks().filter((tick, index, all) => index > 0 && tick !== all[index - 1] + 1000)).toEqual([]);
  worker.signal("SIGTERM");
  expect(await worker.exited).toBe(0);
});
