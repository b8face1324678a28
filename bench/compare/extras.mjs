// Measures that run only when `--only` names them, in the form of those in measures.mjs.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { writeFiles } from "../files.mjs";
import { steppedScript } from "../stepped-script.mjs";
import { contest, environment, jobOf, medians, rotated } from "./contest.mjs";
import { installedBytes, installedPackage, peersFolder } from "./install.mjs";
import { against, atLeast, atMost, DURABLE_PEERS, goal, MB, timesBetter } from "./report.mjs";

const AGENTS = ["archmax", ...DURABLE_PEERS, "ai", "openai"];

function code(bench) {
  const job = { states: 500 };
  return contest(bench, ["archmax", "langgraph-quickjs", "langgraph"], async function* (contenders) {
    const samples = await contenders.runWarm(job, 10, 3);
    yield {
      title: "A code state: a fresh sandbox, one host call, committed",
      unit: "ms",
      values: medians(samples, ({ wallMs }) => wallMs / job.states),
      targets: [atLeast(timesBetter(["langgraph-quickjs"], 2)), goal(timesBetter(["langgraph"], 1))],
    };
    const values = medians(samples, ({ cpuMs }) => cpuMs / job.states);
    yield { title: "The same, CPU", unit: "ms", values, targets: [] };
  });
}

async function* startup(bench) {
  const root = join(bench.scratch, "code-only");
  writeFiles(root, {
    "workflows/add/workflow.yaml":
      "instructions: Add.\nstates:\n  add:\n    type: code\n    script: scripts/add.js\n    triggers:\n      manual:\n",
    "workflows/add/scripts/add.js":
      "export default ({ tools }) => tools.archmax_set_variables({ variables: { sum: 1 + 2 } });",
  });
  const importing = (specifier, then = "") => [
    "--input-type=module",
    "--eval",
    `const start = performance.now(); const sdk = await import("${specifier}"); ${then} console.log(performance.now() - start);`,
  ];
  const commands = {
    archmax: importing("archmax-runtime"),
    "first agent": importing(
      "archmax-runtime",
      `await sdk.createAgent({ workspace: { rootDir: ${JSON.stringify(root)} } });`,
    ),
    deepagents: importing("deepagents"),
    mastra: importing("@mastra/core/agent/durable"),
    ai: importing("ai"),
    openai: importing("openai"),
    "archmax run": [join(installedPackage, "dist/cli.js"), "run", "--root", root, "--json"],
    "empty node": ["--eval", ""],
  };
  const names = Object.keys(commands).filter((name) => !AGENTS.includes(name) || bench.includes(name));
  const samples = new Map(names.map((name) => [name, []]));
  // Round 0 fills the file cache and makes the store.
  for (let round = 0; round <= (bench.quick ? 5 : 15); round++) {
    for (const name of rotated(names, round)) {
      const start = performance.now();
      const options = { cwd: peersFolder, env: environment, stdio: "pipe", timeout: bench.limitSeconds * 1000 };
      const output = JSON.parse(String(execFileSync(process.execPath, commands[name], options)) || "null");
      if (round > 0) samples.get(name).push({ output, wallMs: performance.now() - start });
      if (name === "archmax run" && output.variables.sum?.value !== 3) throw new Error("The workflow did not run.");
    }
  }
  yield {
    title: "Importing the SDK, timed inside the process",
    unit: "ms",
    values: medians(samples, ({ output }) => output, AGENTS),
    targets: against(["deepagents"], 5, 10),
  };
  samples.set("archmax", samples.get("first agent"));
  yield {
    title: "Importing it and making the first agent, which loads the runtime, beside the import of deepagents alone",
    unit: "ms",
    values: medians(samples, ({ output }) => output, ["archmax", "deepagents"]),
    targets: [],
  };
  samples.set("archmax", samples.get("archmax run"));
  yield {
    title: "A whole `archmax run` of a code-only workflow, beside a process that only imports deepagents",
    unit: "ms",
    values: medians(samples, ({ wallMs }) => wallMs, ["archmax", "deepagents", "empty node"]),
    targets: [],
  };
}

const memory = (bench) =>
  contest(bench, AGENTS, async function* (contenders) {
    const samples = await contenders.run(jobOf(steppedScript({ sessions: 1, steps: 100 })), 1);
    yield {
      title: "Peak memory of a new process that runs one session of 100 steps",
      unit: "MB",
      values: medians(samples, ({ peakBytes }) => peakBytes / MB),
      targets: against(DURABLE_PEERS, 2, 3),
    };
  });

async function* size() {
  const packages = {
    archmax: ["archmax-runtime"],
    deepagents: ["deepagents", "@langchain/langgraph-checkpoint-sqlite"],
    mastra: ["@mastra/core", "@mastra/libsql", "@mastra/memory"],
    ai: ["ai", "@ai-sdk/openai-compatible"],
    openai: ["openai"],
  };
  const sizes = (leftOut) =>
    new Map(Object.entries(packages).map(([name, list]) => [name, installedBytes(list, leftOut) / MB]));
  yield { title: "Installed size, with dependencies", unit: "MB", values: sizes(), targets: [] };
  const values = sizes(["better-sqlite3", "@libsql/client"]);
  yield { title: "The same, without the SQLite driver", unit: "MB", values, targets: [] };
}

const prompt = (bench) =>
  contest(bench, ["archmax", "deepagents"], async function* (contenders) {
    const samples = await contenders.run(jobOf({ system: "Help.", tools: [], conversations: [] }), 1);
    yield {
      title: "Prompt prefix with the default tools: the system message and the tool schemas, as sent",
      unit: "characters",
      values: medians(samples, ({ prefixChars }) => prefixChars),
      targets: [atLeast(atMost(9000)), goal(atMost(7000))],
    };
  });

export const extras = { code, startup, memory, size, prompt };
