// Gives the same jobs to several contenders, each in a process of its own, one at a time and in rotation.
import { fork } from "node:child_process";
import { once } from "node:events";
import { answersOf } from "../recordings.mjs";

/** All that a contender sees of the environment: no keys, no proxy, no tracing. */
export const environment = { MASTRA_TELEMETRY_DISABLED: "1", LANGSMITH_TRACING: "false", DO_NOT_TRACK: "1" };

/** The names, starting one further on in each round, so that none always follows the same neighbour's disk writes. */
export const rotated = (names, round) => names.map((_, index) => names[(index + round) % names.length]);

export class Contest {
  #bench;
  #processes = new Map();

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

  /** Each contender's samples. One that overran the time limit, in this job or an earlier one, has none. */
  async run(job, rounds = this.#bench.rounds) {
    const samples = new Map(this.names.map((name) => [name, []]));
    for (let round = 0; round < rounds; round++) {
      for (const name of rotated(this.names, round)) {
        const sample = this.#processes.has(name) && (await this.#sample(name, job));
        samples.set(name, sample ? [...samples.get(name), sample] : []);
      }
    }
    return samples;
  }

  async close() {
    for (const child of this.#processes.values()) {
      if (!child.connected) continue;
      child.disconnect();
      await once(child, "exit");
    }
  }

  async #sample(name, job) {
    const { model, limitSeconds } = this.#bench;
    const conversations = job.conversations ? [job.primer, ...job.conversations] : [];
    await model.play(conversations);

    const child = this.#processes.get(name);
    const settled = new AbortController();
    const timer = setTimeout(() => child.kill("SIGKILL"), limitSeconds * 1000);
    child.send({ ...job, url: model.url });
    const [{ sample, error }] = await Promise.race([
      once(child, "message", settled),
      once(child, "exit", settled).then(([code, signal]) => [{ error: `Its process ended with ${signal ?? code}.` }]),
    ]);
    clearTimeout(timer);
    settled.abort();
    if (child.killed) {
      this.#processes.delete(name);
      return undefined;
    }

    const { answers, problems, prefixChars } = await model.tally();
    const expected = conversations.flatMap(answersOf).length;
    const problem = problems[0] ?? error ?? (answers !== expected && `It made ${answers} of ${expected} model calls.`);
    if (problem) throw new Error(`${name} did not do the same work as the others. ${problem}`);
    return { ...sample, prefixChars };
  }
}
