// Each measure yields rows of { title, unit, values, targets }. In every row, less is better.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { median } from "../figures.mjs";
import { writeFiles } from "../files.mjs";
import { answersOf, callsOf, tagged } from "../recordings.mjs";
import { steppedScript } from "../stepped-script.mjs";
import { Contest, environment, rotated } from "./contest.mjs";
import { installedBytes, installedPackage, peersFolder } from "./install.mjs";
import { atLeast, atMost, DURABLE_PEERS, goal, timesBetter } from "./report.mjs";

const AGENTS = ["archmax", ...DURABLE_PEERS, "ai", "openai"];
const MB = 1e6;

const against = (peers, least, aim) => [atLeast(timesBetter(peers, least)), goal(timesBetter(peers, aim))];

function jobOf(script, concurrent = false) {
  const primer = {
    id: "primer",
    turns: [{ message: tagged("primer", "Hello."), answers: [{ text: "Hello.", calls: [] }] }],
  };
  return { ...script, primer, concurrent };
}

/** The median of each contender's samples, or the reason why it has none. */
function medians(samples, read, names = [...samples.keys()]) {
  const summary = (own) => (Array.isArray(own) ? median(own.map(read)) : own);
  return new Map(names.filter((name) => samples.has(name)).map((name) => [name, summary(samples.get(name))]));
}

/** Runs `rows` with contenders that have warmed up on `warmUp`, so that compiling is not what is measured. */
async function* contest(bench, names, warmUp, rows) {
  const contenders = new Contest(bench, names.filter(bench.includes));
  try {
    if (warmUp) await contenders.warm(warmUp, bench.quick ? 1 : 10);
    yield* rows(contenders);
  } finally {
    await contenders.close();
  }
}

const agentWarmUp = (bench) => jobOf(steppedScript({ sessions: bench.quick ? 5 : 30, steps: 10 }));

function textBytes({ conversations: [conversation] }) {
  const texts = [
    ...conversation.turns.map(({ message }) => message),
    ...answersOf(conversation).map(({ text }) => text),
    ...callsOf(conversation).flatMap((call) => [call.name, call.arguments, call.result]),
  ];
  return Buffer.byteLength(texts.join(""));
}

const SESSION_SHAPES = [
  [10, 20],
  [100, 2],
  [400, 1],
];

const steps = (bench) =>
  contest(bench, AGENTS, agentWarmUp(bench), async function* (contenders) {
    for (const [steps, sessions] of SESSION_SHAPES) {
      const script = steppedScript({ sessions, steps });
      const samples = await contenders.run(jobOf(script));
      yield {
        title: `CPU per agent step, in sessions of ${steps} steps`,
        unit: "ms",
        values: medians(samples, ({ cpuMs }) => cpuMs / (steps * sessions)),
        targets: [...against(DURABLE_PEERS, 5, 10), goal(timesBetter(["openai"], 1))],
      };
      if (sessions > 1) continue;
      const stored = medians(samples, ({ storedBytes }) => storedBytes / MB, ["archmax", ...DURABLE_PEERS]);
      yield {
        title: `Stored after ${steps} steps`,
        unit: "MB",
        values: stored.set("the text", textBytes(script) / MB),
        targets: [atLeast(timesBetter(["deepagents"], 5)), goal(atMost(1.5, "the text"))],
      };
    }
  });

/**
 * In `steps`, each contender sits idle for seconds while Mastra has its turn, and that slows some more than others.
 * Here none does, and the rounds are many, since deepagents keeps getting faster for some 7,000 steps.
 */
const unpaused = (bench) =>
  contest(bench, ["archmax", "deepagents", "openai"], agentWarmUp(bench), async function* (contenders) {
    for (const [steps, sessions] of SESSION_SHAPES) {
      const samples = await contenders.run(jobOf(steppedScript({ sessions, steps })), bench.rounds * 10);
      yield {
        title: `CPU per agent step, in sessions of ${steps} steps, with no long pause between samples`,
        unit: "ms",
        values: medians(samples, ({ cpuMs }) => cpuMs / (steps * sessions)),
        targets: [
          goal(timesBetter(["deepagents"], 5)),
          goal(timesBetter(["deepagents"], 10)),
          goal(timesBetter(["openai"], 1)),
        ],
      };
    }
  });

const concurrent = (bench) =>
  contest(bench, AGENTS, agentWarmUp(bench), async function* (contenders) {
    const samples = await contenders.run(jobOf(steppedScript({ sessions: 200, steps: 5 }), true));
    yield {
      title: "200 concurrent sessions of 5 steps",
      unit: "ms",
      values: medians(samples, ({ wallMs }) => wallMs),
      targets: against(DURABLE_PEERS, 5, 10),
    };
    yield {
      title: "Peak memory, 200 concurrent sessions",
      unit: "MB",
      values: medians(samples, ({ peakBytes }) => peakBytes / MB),
      targets: against(DURABLE_PEERS, 2, 3),
    };
  });

async function* recordings(bench) {
  if (!bench.recordings) {
    yield { title: "Recorded conversations", skipped: "pass the path of a conversations.json" };
    return;
  }
  const script = structuredClone(bench.recordings);
  // Some recordings use a call id twice, and a contender that keys on it would merge the two calls.
  for (const [index, call] of script.conversations.flatMap(callsOf).entries()) call.id = `call_${index}`;
  yield* contest(bench, AGENTS, agentWarmUp(bench), async function* (contenders) {
    const samples = await contenders.run(jobOf(script));
    yield {
      title: `CPU for ${script.conversations.length} recorded conversations, one after another`,
      unit: "ms",
      values: medians(samples, ({ cpuMs }) => cpuMs),
      targets: against(DURABLE_PEERS, 5, 10),
    };
    yield {
      title: "The same by the clock, which includes the model server's time and the waits for the disk",
      unit: "ms",
      values: medians(samples, ({ wallMs }) => wallMs),
      targets: [goal(timesBetter(DURABLE_PEERS, 5))],
    };
  });
}

function code(bench) {
  const job = { states: 500 };
  return contest(bench, ["archmax", "langgraph-quickjs", "langgraph"], job, async function* (contenders) {
    const samples = await contenders.run(job);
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
  for (let round = 0; round <= bench.rounds * 5; round++) {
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
  contest(bench, AGENTS, undefined, async function* (contenders) {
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
  contest(bench, ["archmax", "deepagents"], undefined, async function* (contenders) {
    const samples = await contenders.run(jobOf({ system: "Help.", tools: [], conversations: [] }), 1);
    yield {
      title: "Prompt prefix with the default tools: the system message and the tool schemas, as sent",
      unit: "characters",
      values: medians(samples, ({ prefixChars }) => prefixChars),
      targets: [atLeast(atMost(9000)), goal(atMost(7000))],
    };
  });

export const measures = { steps, unpaused, concurrent, recordings, code, startup, memory, size, prompt };
