import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { limits } from "../../base/limits.js";
import { Probation } from "./probation.js";

vi.mock("node:timers/promises", () => ({ setTimeout: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) }));

/** Runs a process until the culprit kills it, `fuseMs` after it has begun. Gives those that had begun and not ended. */
async function victimsOf(deaths: number[], culprit: number, fuseMs: number, workMs: number): Promise<Set<number>> {
  const probation = new Probation();
  const running = new Set<number>();
  let victims: Set<number> | undefined;
  for (const [index, count] of deaths.entries()) {
    if (count < 0) continue;
    void probation.run(`s${index}`, count, async () => {
      running.add(index);
      await new Promise((resolve) => setTimeout(resolve, index === culprit ? fuseMs : workMs));
      if (index === culprit) victims ??= new Set(running);
      else if (!victims) {
        running.delete(index);
        deaths[index] = -1;
      }
    });
  }
  while (!victims) await vi.advanceTimersToNextTimerAsync();
  vi.clearAllTimers();
  return victims;
}

it("lets no neighbour share all of a culprit's deaths, however long either takes", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const time = fc.constantFrom(0, 300, 2_500, 60_000);
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 40 }),
    fc.nat(),
    time,
    time,
    async (size, pick, fuseMs, workMs) => {
      const culprit = pick % size;
      const deaths = Array.from({ length: size }, () => 2);
      while (deaths[culprit] < limits.turnTries) {
        for (const victim of await victimsOf(deaths, culprit, fuseMs, workMs)) deaths[victim]++;
      }
      expect(deaths.filter((count) => count >= limits.turnTries)).toHaveLength(1);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
});
