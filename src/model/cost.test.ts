import { expect, test } from "vitest";
import { costOf } from "./cost.js";

const usage = { inputTokens: 1_000_000, outputTokens: 100_000, cacheReadTokens: 600_000, cacheCreationTokens: 200_000 };

test("cached tokens are charged once, at their own price", () => {
  expect(costOf(usage, { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 })).toBeCloseTo(
    0.6 + 1.5 + 0.18 + 0.75,
  );
});

test("a cache price that is left out is the input price", () => {
  expect(costOf(usage, { input: 3, output: 15 })).toBeCloseTo(4.5);
});
