// What a rule costs: node bench/rules.mjs [counts] [--postgres]
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { createAgent, openPostgresStore, openSqliteStore } from "../dist/index.js";
import { sql, startPostgres } from "../test/cluster/postgres.mjs";
import { countsSql } from "./counts.mjs";
import { figure, hardware, median } from "./figures.mjs";

const most = Number(process.argv.slice(2).find(Number) ?? 1_000_000);
const [WARM_UP, ROUNDS, SESSIONS, CALLS, LOOK_UPS] = [5, 5, 30, 10, 2000];
const root = mkdtempSync(join(tmpdir(), "archmax-bench-"));

const READ = "const order = JSON.parse(await tools.get_order({ id: input.id }));";
const VARIANTS = {
  "no rule": undefined,
  "a check of the arguments": "({ input }) => (input.amount > 0 ? ok('Refund it?') : veto('No.'))",
  "a check that calls a tool": `async ({ input, tools }) => { ${READ} return order.total > 0 ? ok() : veto('No.'); }`,
  "a check that reads the messages": "({ messages }) => (messages.length > 0 ? ok() : veto('No.'))",
};

/** Each session makes CALLS calls, one in each message, and each answers with 1 kB. */
async function agentWith(slug, check) {
  const folder = join(root, "workflows", slug);
  mkdirSync(join(folder, "checks"), { recursive: true });
  writeFileSync(join(folder, "checks/c.js"), `export default ${check ?? "() => ok()"};`);
  const states = { help: { triggers: { manual: null }, tools: { allow: ["refund"] } } };
  const rules = check ? [{ tool: "refund", check: "checks/c.js" }] : [];
  writeFileSync(join(folder, "workflow.yaml"), JSON.stringify({ instructions: "Help.", rules, states }));
  let paid = 0;
  const tool = (handler, readOnly) => ({ description: "A tool.", inputSchema: { type: "object" }, handler, readOnly });
  const tools = {
    refund: tool(() => `${paid++} `.padEnd(1000, "x"), false),
    get_order: tool(() => ({ total: 42, note: "x".repeat(1000) }), true),
  };
  const answer = async ({ messages }) => {
    const id = messages.filter(({ role }) => role === "tool").length;
    return id < CALLS
      ? { text: "", calls: [{ name: "refund", args: { id, amount: 5 } }] }
      : { text: "Done.", calls: [] };
  };
  const agent = await createAgent({ workflow: slug, workspace: { rootDir: root }, tools, model: { id: "b", answer } });
  return { agent, paid: () => paid };
}

/** The CPU of the whole process, the sandbox's threads included. The variants take turns, round by round. */
async function timeChecks() {
  const runs = [];
  for (const [name, check] of Object.entries(VARIANTS))
    runs.push({ name, times: [], ...(await agentWith(`w${runs.length}`, check)) });
  for (let round = 0; round < WARM_UP + ROUNDS; round++) {
    for (const { agent, times } of runs) {
      const before = process.cpuUsage();
      for (let session = 0; session < SESSIONS; session++) await agent.workflow.send(undefined, { message: "Go." });
      const { user, system } = process.cpuUsage(before);
      times.push((user + system) / 1000 / SESSIONS / CALLS);
    }
  }
  const phases = { "while V8 warms up": [0, WARM_UP], warm: [WARM_UP] };
  for (const { name, times, agent, paid } of runs) {
    if (paid() !== (WARM_UP + ROUNDS) * SESSIONS * CALLS) throw new Error(`With ${name}, not every call ran.`);
    for (const [phase, rounds] of Object.entries(phases)) {
      const [step, plain] = [times, runs[0].times].map((all) => median(all.slice(...rounds)));
      console.log(`${name}, ${phase}: ${figure(step)} ms of CPU a step, ${figure(step - plain)} more than with none`);
    }
    await agent.close();
  }
}

async function timeLookUps(name, store, fill) {
  const lookUp = (counter, most, since) =>
    store.exceededBy({
      call: "new",
      at: 0,
      ceilings: [{ counter, counters: [counter], amount: "1", most: `${most}`, since }],
    });
  await lookUp("none", 1);
  let filled = 0;
  for (const size of [1000, most]) {
    await fill(filled, size);
    filled = size;
    const cases = {
      "one order's count": (n) => lookUp(`own${n + 1}`, 1),
      "a window of the shared count": (n) => lookUp("shared", (size - n) / 2 - 1, n),
    };
    for (const [what, ask] of Object.entries(cases)) {
      const times = [];
      for (let index = 0; index < LOOK_UPS; index++) {
        const started = performance.now();
        // Each is at its ceiling exactly, so a wrong sum would show.
        if ((await ask(2 * ((index * 7919) % (size / 2)))) !== 0) throw new Error(`A look-up of ${what} was wrong.`);
        times.push(performance.now() - started);
      }
      console.log(`${name}, ${figure(size)} counts, ${what}: ${figure(median(times))} ms`);
    }
  }
  await store.close();
}

console.log(hardware());
try {
  await timeChecks();
  const directory = join(root, "counts");
  await timeLookUps("SQLite", openSqliteStore({ directory }), (from, to) =>
    new Sqlite(join(directory, "store.db")).exec(countsSql("counts", from, to)).close(),
  );
  if (process.argv.includes("--postgres")) {
    const postgres = await startPostgres();
    try {
      const url = await postgres.createDatabase();
      await timeLookUps("PostgreSQL", await openPostgresStore({ url }), (from, to) =>
        sql(url, countsSql("archmax.counts", from, to)),
      );
    } finally {
      await postgres.close();
    }
  }
} finally {
  rmSync(root, { recursive: true, force: true });
}
