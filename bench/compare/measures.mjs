// The benchmark. Each measure yields rows of { title, unit, values, targets }. In every row, less is better.
import { answersOf, callsOf } from "../recordings.mjs";
import { steppedScript } from "../stepped-script.mjs";
import { contest, jobOf, medians } from "./contest.mjs";
import { against, atLeast, atMost, DURABLE_PEERS, goal, MB, timesBetter } from "./report.mjs";

const PEERS = [...DURABLE_PEERS, "ai", "openai"];
/** The same runtime, told that the tool only reads and not told so. To a peer, the two are one job. */
const OURS = { archmax: "a readOnly tool", "archmax-writing": "a writing tool" };
/** Code that runs once a step is compiled late, so every contender is still getting faster after 8,000 steps. */
const WARM_STEPS = 30_000;
/** Each sample has a new agent and a new store, whose first steps would weigh too much in a shorter one. */
const SESSION_SHAPES = [
  { steps: 10, sessions: 100 },
  { steps: 100, sessions: 10 },
  { steps: 400, sessions: 3 },
];

const warmUpsFor = ({ conversations }) => Math.ceil(WARM_STEPS / conversations.flatMap(answersOf).length);
const cpuPerStep =
  ({ steps, sessions }) =>
  (sample) =>
    sample.cpuMs / (steps * sessions);

/** The peers' figures, after that of one of `OURS`. */
function besidePeers(own, samples, read) {
  return new Map([["archmax", medians(samples, read).get(own)], ...medians(samples, read, PEERS)]);
}

function textBytes({ conversations: [conversation] }) {
  const texts = [
    ...conversation.turns.map(({ message }) => message),
    ...answersOf(conversation).map(({ text }) => text),
    ...callsOf(conversation).flatMap((call) => [call.name, call.arguments, call.result]),
  ];
  return Buffer.byteLength(texts.join(""));
}

const steps = (bench) =>
  contest(bench, [...Object.keys(OURS), ...PEERS], async function* (contenders) {
    const warmUp = jobOf(steppedScript(SESSION_SHAPES[0]));
    await contenders.run(warmUp, warmUpsFor(warmUp));
    const targets = {
      archmax: [...against(DURABLE_PEERS, 6, 12), goal(timesBetter(["openai"], 1))],
      "archmax-writing": against(DURABLE_PEERS, 5, 10),
    };
    for (const shape of SESSION_SHAPES) {
      const samples = await contenders.run(jobOf(steppedScript(shape)), 9);
      for (const [own, tool] of Object.entries(OURS)) {
        yield {
          title: `CPU per step with ${tool}, in sessions of ${shape.steps} steps`,
          unit: "ms",
          values: besidePeers(own, samples, cpuPerStep(shape)),
          targets: targets[own],
        };
      }
    }

    const long = steppedScript({ steps: 400, sessions: 1 });
    const samples = await contenders.run(jobOf(long), 1);
    const stored = medians(samples, ({ storedBytes }) => storedBytes / MB, ["archmax-writing", ...DURABLE_PEERS]);
    const values = new Map([...stored].map(([name, size]) => [name in OURS ? "archmax" : name, size]));
    yield {
      title: "Stored after 400 steps with a writing tool",
      unit: "MB",
      values: values.set("the text", textBytes(long) / MB),
      targets: [atLeast(timesBetter(["deepagents"], 5)), goal(atMost(1.5, "the text"))],
    };
  });

async function* recordings(bench) {
  if (!bench.recordings) {
    yield { title: "Recorded conversations", skipped: "pass the path of a conversations.json" };
    return;
  }
  const job = jobOf(structuredClone(bench.recordings));
  // Some recordings use a call id twice, and a contender that keys on it would merge the two calls.
  for (const [index, call] of job.conversations.flatMap(callsOf).entries()) call.id = `call_${index}`;
  yield* contest(bench, ["archmax", ...PEERS], async function* (contenders) {
    const samples = await contenders.runWarm(job, warmUpsFor(job), 5);
    yield {
      title: `${job.conversations.length} recorded conversations, one after another, by the clock`,
      unit: "ms",
      values: medians(samples, ({ wallMs }) => wallMs),
      targets: against(DURABLE_PEERS, 5, 10),
    };
    const values = medians(samples, ({ cpuMs }) => cpuMs);
    yield { title: "The same, CPU, which leaves out the model server and the disk", unit: "ms", values, targets: [] };
  });
}

const concurrent = (bench) =>
  contest(bench, [...Object.keys(OURS), ...PEERS], async function* (contenders) {
    const job = jobOf(steppedScript({ sessions: 200, steps: 5 }), { concurrent: true });
    const samples = await contenders.runWarm(job, warmUpsFor(job), 5);
    for (const [own, tool] of Object.entries(OURS)) {
      yield {
        title: `200 concurrent sessions of 5 steps with ${tool}, by the clock`,
        unit: "ms",
        values: besidePeers(own, samples, ({ wallMs }) => wallMs),
        targets: against(DURABLE_PEERS, 9, 20),
      };
    }
    yield {
      title: "Peak memory, 200 concurrent sessions",
      unit: "MB",
      values: besidePeers("archmax-writing", samples, ({ peakBytes }) => peakBytes / MB),
      targets: against(DURABLE_PEERS, 2, 3),
    };
  });

const confirm = (bench) =>
  contest(bench, ["archmax", "langgraph", "bare-sqlite"], async function* (contenders) {
    const job = { confirmations: 200 };
    const samples = await contenders.runWarm(job, WARM_STEPS / (2 * job.confirmations), 9);
    yield {
      title: "A confirmed call, from the model's proposal through the park and the yes to its result, by the clock",
      unit: "ms",
      values: medians(samples, ({ wallMs }) => wallMs / job.confirmations),
      targets: against(["langgraph"], 5, 10),
    };
    const values = medians(samples, ({ cpuMs }) => cpuMs / job.confirmations);
    yield { title: "The same, CPU", unit: "ms", values, targets: [] };
  });

async function* providers(bench) {
  const [, shape] = SESSION_SHAPES;
  const withAi = { ...bench, includes: () => true };
  for (const model of ["anthropic/claude-sonnet-5-5", "openai/gpt-5.6"]) {
    yield* contest(withAi, ["archmax", "ai", "ai-streaming"], async function* (contenders) {
      const job = jobOf(steppedScript(shape), { model });
      const samples = await contenders.runWarm(job, warmUpsFor(job), 9);
      yield {
        title: `CPU per step through the provider's package, for ${model}, in sessions of 100 steps`,
        unit: "ms",
        values: medians(samples, cpuPerStep(shape)),
        targets: against(["ai"], 0.8, 1.5),
      };
    });
  }
}

export const measures = { steps, recordings, concurrent, confirm, providers };
