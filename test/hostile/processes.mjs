import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { ROUND } from "./drive.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

export async function playApart(build, { target, seed, histories, enough = 20 }) {
  const args = [here("play.mjs"), build, target, seed, histories, enough].map(String);
  const playing = promisify(execFile)(process.execPath, args, { maxBuffer: 2 ** 28 });
  const stop = () => playing.child.kill();
  process.on("exit", stop);
  return JSON.parse((await playing.finally(() => process.off("exit", stop))).stdout);
}

/** For the soak. The rounds are shared among the cores, and are the same however many there are. */
export async function hostileHistories(target, { directory, random, times }) {
  const seed = Math.floor(random() * 1e9);
  const share = ROUND * Math.ceil(times / ROUND / availableParallelism());
  const starts = Array.from({ length: Math.ceil(times / share) }, (_, index) => index * share);
  const play = (start) =>
    playApart(here("../../dist/index.js"), {
      target,
      seed: seed + start / ROUND,
      histories: Math.min(share, times - start),
    });
  const played = await Promise.all(starts.map(play));
  const { sample } = played.find((each) => each.sample) ?? {};
  if (sample) {
    mkdirSync(directory, { recursive: true });
    writeFileSync(join(directory, "history.json"), JSON.stringify(sample));
  }

  const figures = {};
  for (const { figures: own, cpuSeconds } of played) {
    for (const [label, count] of Object.entries({ ...own, "s of CPU": Math.round(cpuSeconds) })) {
      figures[label] = (figures[label] ?? 0) + count;
    }
  }
  return { findings: { violations: played.flatMap(({ violations }) => violations) }, figures };
}
