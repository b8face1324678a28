// Runs one contender's jobs. CPU time and memory are the whole process's, so worker threads count.
import { deepStrictEqual, ok } from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { folderBytes } from "../files.mjs";
import { callsOf } from "../recordings.mjs";

const MAX_STEPS = 10_000;
const [name, scratch] = process.argv.slice(2);

// Telemetry is switched off, and this holds the peers to it.
const { fetch } = globalThis;
globalThis.fetch = (input, init) => {
  const url = String(input.url ?? input);
  return url.startsWith("http://127.0.0.1:") ? fetch(input, init) : Promise.reject(new Error(`${url} is not loopback`));
};

function stopwatch() {
  const [cpuBefore, start] = [process.cpuUsage(), performance.now()];
  return () => {
    const { user, system } = process.cpuUsage(cpuBefore);
    return { wallMs: performance.now() - start, cpuMs: (user + system) / 1000 };
  };
}

async function timed(work) {
  const read = stopwatch();
  await work();
  return read();
}

/** On Linux, `maxRSS` starts at the parent's size. */
function peakBytes() {
  if (process.platform !== "linux") return process.resourceUsage().maxRSS * 1024;
  return /VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1] * 1024;
}

/** Plays `conversations` on a new store, after an untimed `primer` that pays for opening it. */
async function converse(contender, directory, { url, model, system, tools, primer, conversations, concurrent }) {
  const owed = new Map([primer, ...conversations].map((one) => [one.id, callsOf(one).reverse()]));
  function callTool(id, tool, input) {
    const call = owed.get(id).pop();
    deepStrictEqual([tool, { ...input }], [call.name, JSON.parse(call.arguments)]);
    return call.result;
  }
  const agent = await contender.openAgent({ directory, url, model, system, tools, callTool, maxSteps: MAX_STEPS });
  async function play({ id, turns }) {
    for (const { message, answers } of turns) {
      const reply = await agent.send(id, message);
      ok(reply?.trim().endsWith(answers.at(-1).text.trim()), `${id} got the reply ${JSON.stringify(reply)}`);
    }
    ok(owed.get(id).length === 0, `${id} left out ${owed.get(id).length} tool calls`);
  }

  await play(primer);
  const times = await timed(async () => {
    if (concurrent) await Promise.all(conversations.map(play));
    else for (const conversation of conversations) await play(conversation);
  });
  await agent.close();
  return { ...times, storedBytes: agent.store && folderBytes(agent.store), peakBytes: peakBytes() };
}

/** Runs one session of `states` states, each of which makes one host call. */
async function loop(contender, directory, { states }) {
  let left = 0;
  const hasMore = () => (--left > 1 ? "yes" : "no");
  const graph = await contender.openLoop({ directory, hasMore, maxSteps: MAX_STEPS });
  async function run(id, count) {
    left = count;
    await graph.run(id);
    ok(left === 0, `${count - left} of ${count} states ran`);
  }

  await run("primer", 2);
  const times = await timed(() => run("timed", states));
  await graph.close();
  return times;
}

/** Each session has one call confirmed. The time runs from the model's proposal until the model is given the result. */
async function confirm(contender, directory, { confirmations }) {
  const times = [];
  let paid = 0;
  let read;
  const desk = await contender.openDesk({
    directory,
    propose() {
      read = stopwatch();
      return { name: "refund", args: { order: paid } };
    },
    refund: ({ order }) => `Refund ${++paid} of order ${order}.`,
    conclude(result) {
      times.push(read());
      ok(result.startsWith(`Refund ${paid} of order ${paid - 1}.`), `the model was given ${result}`);
      return "Done.";
    },
  });
  // The first pays for opening the store.
  for (let session = 0; session <= confirmations; session++) {
    const approve = await desk.ask(`session-${session}`);
    ok(paid === session, "the call ran before it was confirmed");
    deepStrictEqual([await approve(), paid, times.length], ["Done.", session + 1, session + 1]);
  }
  await desk.close();
  const total = (key) => times.slice(1).reduce((sum, time) => sum + time[key], 0);
  return { wallMs: total("wallMs"), cpuMs: total("cpuMs") };
}

process.on("disconnect", () => process.exit());
process.on("message", async (job) => {
  const directory = mkdtempSync(join(scratch, `${name}-`));
  try {
    const contender = await import(`../peers/${name}.mjs`);
    const sample = await (job.states ? loop : job.confirmations ? confirm : converse)(contender, directory, job);
    rmSync(directory, { recursive: true });
    process.send({ sample });
  } catch (error) {
    process.send({ error: String(error) });
  }
});
