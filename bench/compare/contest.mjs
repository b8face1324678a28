// Gives the same jobs to several contenders, each in a process of its own, one at a time and in rotation.
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { median } from "../figures.mjs";
import { answersOf, tagged } from "../recordings.mjs";

/** All that a contender sees of the environment: no keys, no proxy, no tracing. */
export const environment = { MASTRA_TELEMETRY_DISABLED: "1", LANGSMITH_TRACING: "false", DO_NOT_TRACK: "1" };

/** The names, starting one further on in each round, so that none always follows the same neighbour's disk writes. */
export const rotated = (names, round) => names.map((_, index) => names[(index + round) % names.length]);

export function jobOf(script, options) {
  const primer = {
    id: "primer",
    turns: [{ message: tagged("primer", "Hello."), answers: [{ text: "Hello.", calls: [] }] }],
  };
  return { ...script, primer, ...options };
}

/** The median of each contender's samples, or the reason why it has none. */
export function medians(samples, read, names = [...samples.keys()]) {
  const summary = (own) => (Array.isArray(own) ? median(own.map(read)) : own);
  return new Map(names.filter((name) => samples.has(name)).map((name) => [name, summary(samples.get(name))]));
}

/** Yields the `rows` of a contest, and ends its processes. */
export async function* contest(bench, names, rows) {
  const contenders = new Contest(bench, names.filter(bench.includes));
  try {
    yield* rows(contenders);
  } finally {
    await contenders.close();
  }
}

class Contest {
  #bench;
  #processes = new Map();
  #dropouts = new Map();

  constructor(bench, names) {
    this.#bench = bench;
    this.names = names;
    for (const name of names) {
      const execArgv = bench.profile && name === "archmax" ? ["--cpu-prof", `--cpu-prof-dir=${bench.profile}`] : [];
      const options = { env: environment, execArgv, serialization: "advanced", stdio: ["ignore", 2, 2, "ipc"] };
      this.#processes.set(
        name,
        fork(new URL("contender-process.mjs", import.meta.url), [name, bench.scratch], options),
      );
    }
  }

  /** Samples a job after it has been run `warmUps` times, so that compiling is not what is measured. */
  async runWarm(job, warmUps, rounds) {
    await this.run(job, warmUps);
    return this.run(job, rounds);
  }

  /** Each contender's samples; or, for one that dropped out in this job or an earlier one, the reason. */
  async run(job, rounds) {
    const samples = new Map(this.names.map((name) => [name, []]));
    for (let round = 0; round < (this.#bench.quick ? 1 : rounds); round++) {
      for (const name of rotated(this.names, round)) {
        // One that has taken the time limit in all is not run again, which keeps the whole run short.
        const spentMs = samples.get(name).reduce((sum, { wallMs }) => sum + wallMs, 0);
        if (this.#dropouts.has(name) || spentMs > this.#bench.limitSeconds * 1000) continue;
        await this.#sample(name, job).then(
          (sample) => samples.get(name).push(sample),
          (error) => this.#drop(name, error.message),
        );
      }
    }
    return new Map([...samples, ...this.#dropouts]);
  }

  async close() {
    for (const child of this.#processes.values()) {
      if (!child.connected) continue;
      child.disconnect();
      await once(child, "exit");
    }
  }

  async #drop(name, reason) {
    this.#dropouts.set(name, reason);
    const child = this.#processes.get(name);
    this.#processes.delete(name);
    if (child.kill("SIGKILL")) await once(child, "exit");
  }

  async #sample(name, job) {
    const { model, limitSeconds } = this.#bench;
    const conversations = job.conversations ? [job.primer, ...job.conversations] : [];
    await model.play(conversations);

    const child = this.#processes.get(name);
    const settled = new AbortController();
    const { signal } = settled;
    child.send({ ...job, url: model.url });
    const [{ sample, error, overran }] = await Promise.race([
      once(child, "message", { signal }),
      once(child, "exit", { signal }).then(([code, cause]) => [{ error: `its process ended with ${cause ?? code}` }]),
      setTimeout(limitSeconds * 1000, [{ overran: true }], { signal }),
    ]);
    settled.abort();
    if (overran) throw new Error(`did not finish in ${limitSeconds} s`);

    const { answers, problems, prefixChars } = await model.tally();
    const expected = conversations.flatMap(answersOf).length;
    const problem = problems[0] ?? error ?? (answers !== expected && `it made ${answers} of ${expected} model calls`);
    if (problem) throw new Error(`failed: ${problem}`);
    return { ...sample, prefixChars };
  }
}
