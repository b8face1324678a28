import { setImmediate } from "node:timers/promises";
import { afterAll, describe, expect, it } from "vitest";
import { createSandbox } from "./pool.js";
import type { Evaluation } from "./port.js";
import { Scheduler } from "./scheduler.js";

const sandbox = createSandbox(new Scheduler({ workers: 1 }));
afterAll(() => sandbox.close());

const CALLS = "Array.from({ length: 200 }, (_, index) => tools.echo({ index }))";

async function printed(source: string, call: Evaluation["call"]) {
  const { output } = await sandbox.evaluate({
    mode: { kind: "state" },
    file: "scripts/a.js",
    source: `export default async ({ tools }) => { ${source} };`,
    args: {},
    tools: ["echo"],
    limits: { timeoutMs: 50_000, memoryLimitBytes: 2 ** 26, maxPtcCalls: 256, maxResultChars: 4e6 },
    seed: 1,
    clock: [],
    clockOffsetMs: 0,
    call,
    signal: new AbortController().signal,
  });
  return output;
}

describe("a script with a crowd of calls in flight", () => {
  it("gets every answer, in the order in which they came", async () => {
    let previous: Promise<unknown> = Promise.resolve();
    let count = 0;
    const trickle = () => {
      const text = String(count++);
      const answered = previous.then(() => setImmediate({ ok: true, text }));
      previous = answered;
      return answered;
    };
    const source = `const seen = []; await Promise.all(${CALLS}.map(async (one) => seen.push(await one)));
      console.log(seen.join());`;
    expect(await printed(source, trickle)).toEqual([Array.from({ length: 200 }, (_, index) => index).join()]);
  });

  it("gets one answer without waiting for the rest", async () => {
    let count = 0;
    const onlyFirst: Evaluation["call"] = () =>
      count++ === 0 ? Promise.resolve({ ok: true, text: "first" }) : new Promise(() => {});
    expect(await printed(`console.log(await Promise.race(${CALLS}));`, onlyFirst)).toEqual(["first"]);
  });
});
