// npm run bench:load -- [fraction of the full size] [part…]
// Puts a server on loopback under each kind of load in turn. Exits 1 if a figure misses its target.
import { equal } from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createRuntime, openPostgresStore, openSqliteStore } from "../dist/index.js";
import { fleetOf } from "../test/cluster/fleet.mjs";
import { sql, startPostgres } from "../test/cluster/postgres.mjs";
import { figure, hardware, median } from "./figures.mjs";
import { writeFiles } from "./files.mjs";

const [fraction = 1, ...chosen] = process.argv.slice(2);
const scaled = (size) => Math.ceil(size * fraction);
const times = (length, make) => Promise.all(Array.from({ length }, (_, index) => make(index)));

const ASYNC = { prefer: "respond-async" };
const agent = (title = "A") => `title: ${title}\nstates: { a: { instructions: Answer., triggers: { manual: } } }`;
const script = (slug, body) => ({
  [`workflows/${slug}/workflow.yaml`]: "states: { a: { type: code, script: scripts/run.js, triggers: { manual: } } }",
  [`workflows/${slug}/scripts/run.js`]: `export default () => { ${body} };`,
});
const config = (answer) => ({ "archmax.config.mjs": `export default { model: { id: "m", answer: ${answer} } };` });
const INSTANT = config(`async () => ({ text: "Hello.", calls: [] })`);

function report(title, value, unit, target) {
  const isMissed = value > target;
  console.log(`${figure(value).padStart(8)} ${unit.padEnd(3)} ${title}${isMissed ? `: MISSES ${figure(target)}` : ""}`);
  if (isMissed) process.exitCode = 1;
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function inWorkspace(files, work) {
  const root = mkdtempSync(join(tmpdir(), "archmax-load-"));
  const fleet = fleetOf(root, { PATH: process.env.PATH });
  async function serve(...options) {
    const { url, token } = await fleet.server(...options);
    return async (path, body, headers) => {
      const init = { headers: { authorization: `Bearer ${token}`, ...headers } };
      const response = await fetch(url + path, body ? { ...init, method: "POST", body: JSON.stringify(body) } : init);
      if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
      return response.headers.get("content-type").includes("json") ? response.json() : response.text();
    };
  }
  try {
    writeFiles(root, files);
    await work({ root, serve });
  } finally {
    await fleet.close();
    rmSync(root, { recursive: true });
  }
}

const fire = (slug) => `/v1/workflows/${slug}/triggers/manual`;

async function calls() {
  const counting = `((now = 0, most = 0) => async () => {
    most = Math.max(most, ++now);
    await new Promise((resolve) => setTimeout(resolve, 200));
    now--;
    return { text: String(most), calls: [] };
  })()`;
  await inWorkspace({ "workflows/w/workflow.yaml": agent(), ...config(counting) }, async ({ serve }) => {
    const [requests, most] = [scaled(3_000), scaled(100)];
    const ask = await serve("--max-model-calls", `${most}`);
    const replies = await times(requests, async () => Number((await ask(fire("w"), { message: "Hi" })).reply));
    report(`model calls at once, of ${requests} waiting requests`, Math.max(...replies), "", most);
  });
}

async function scripts() {
  await inWorkspace({ ...script("spin", "for (;;);"), ...script("short", "") }, async ({ serve }) => {
    const ask = await serve();
    const short = () => timed(async () => equal((await ask(fire("short"), {})).kind, "completed"));
    await short();
    report("a short script, alone", await short(), "ms");
    await times(50, () => ask(fire("spin"), {}, ASYNC));
    const beside = [];
    for (; beside.length < 15; await sleep(200)) beside.push(await short());
    report("beside 50 that spin, the median of 15", median(beside), "ms");
    report("the slowest of them", Math.max(...beside), "ms", 1_000);
  });
}

async function workflows() {
  const startMs = [];
  for (const count of [scaled(50), scaled(500)]) {
    const files = Object.fromEntries(await times(count, (index) => [`workflows/w${index}/workflow.yaml`, agent()]));
    await inWorkspace(files, async ({ root, serve }) => {
      let ask;
      startMs.push(await timed(async () => (ask = await serve())));
      report(`to start with ${count} workflows`, startMs.at(-1), "ms", 10 * startMs[0]);
      writeFiles(root, { "workflows/w0/workflow.yaml": agent("Edited") });
      const editMs = await timed(async () => {
        while ((await ask("/v1/workflows/w0")).title !== "Edited") await sleep(20);
      });
      report("until an edit is served, with the half second between looks", editMs, "ms", 1_500);
    });
  }
}

async function turns() {
  const count = scaled(2_500);
  const ways = {
    "a waiting request": (ask) => ask(fire("w"), { sessionId: "s", message: "Hi" }),
    "a queued request": (ask) => ask(fire("w"), { sessionId: "s", message: "Hi" }, ASYNC),
    "the chat route": (ask) =>
      ask("/v1/chat/w", { id: "s", message: { role: "user", parts: [{ type: "text", text: "Hi" }] } }),
  };
  await inWorkspace({ "workflows/w/workflow.yaml": agent(), ...INSTANT }, async ({ serve }) => {
    const ask = await serve();
    for (let turn = 0; turn < 200; turn++) await ask(fire("w"), { message: "Warm up." });
    async function sample() {
      const medians = [];
      for (const send of Object.values(ways)) {
        const each = [];
        while (each.length < 21) each.push(await timed(() => send(ask)));
        medians.push(median(each));
      }
      return medians;
    }
    const early = await sample();
    for (let turn = 63; turn < count; turn++) await ways["a waiting request"](ask);
    const late = await sample();
    for (const [index, way] of Object.keys(ways).entries()) {
      report(`${way}, early in a session`, early[index], "ms");
      report(`${way}, at turn ${count}`, late[index], "ms", 2 * early[index]);
    }
  });
}

async function exports() {
  const peak = `process.on("exit", () => console.error(process.resourceUsage().maxRSS)); export default {};`;
  await inWorkspace({ "workflows/w/workflow.yaml": agent(), "archmax.config.mjs": peak }, async ({ root }) => {
    const runtime = await createRuntime({ workspace: { rootDir: root }, config: false });
    const count = scaled(20);
    for (let index = 0; index < count; index++) {
      await runtime.sessions.seed("s", { [`scratchpad/${index}`]: Buffer.alloc(1e7, index) }, { workflow: "w" });
    }
    await runtime.close();
    const child = spawn(process.execPath, [
      fileURLToPath(new URL("../dist/cli.js", import.meta.url)),
      "export",
      "s",
      "--root",
      root,
    ]);
    child.stdout.resume();
    const [[kilobytes], [code]] = await Promise.all([once(child.stderr, "data"), once(child, "close")]);
    equal(code, 0);
    report(`peak memory to export ${10 * count} MB of files`, Number(kilobytes) / 1_024, "MB", 256);
  });
}

async function stats() {
  const count = scaled(100_000);
  const review =
    "states: { a: { type: human, instructions: Pay?, triggers: { manual: }, transitions: [{ to: b }] }, b: }";
  const postgres = await startPostgres();
  await inWorkspace({ "workflows/w/workflow.yaml": review, ...INSTANT }, async ({ root }) => {
    const url = await postgres.createDatabase();
    const stores = {
      SQLite: openSqliteStore({ directory: join(root, "sessions") }),
      PostgreSQL: await openPostgresStore({ url }),
    };
    for (const [name, sessionStore] of Object.entries(stores)) {
      const runtime = await createRuntime({ workspace: { rootDir: root, sessionStore } });
      const workflow = await runtime.workflow("w");
      let started = 0;
      await times(100, async () => {
        while (started++ < count) await workflow.send(undefined, { message: "Hi" });
      });
      // As autovacuum would have left it.
      await sql(url, "VACUUM ANALYZE");
      const each = [];
      while (each.length < 9) each.push(await timed(() => runtime.stats({ since: "7d" })));
      equal((await runtime.stats()).workflows[0].decisions.waiting, count);
      report(`stats on ${name}, with ${count} decisions waiting`, median(each), "ms", 100);
      await runtime.close();
      await sessionStore.close();
    }
  }).finally(postgres.close);
}

console.log(hardware());
for (const part of [calls, scripts, workflows, turns, exports, stats]) {
  if (chosen.length === 0 || chosen.includes(part.name)) await part();
}
