import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { modelRequest } from "../../test/support/model-request.js";
import { ModelError, type ModelFault } from "./errors.js";
import type { Model } from "./port.js";
import { answerWithRetries } from "./retry.js";

// Waits pass at once and move the clock on, except those of a minute, which are real so that they can be aborted.
vi.mock("node:timers/promises", async (original) => {
  const { setTimeout } = await original<typeof import("node:timers/promises")>();
  return {
    setTimeout: async (ms: number, value: undefined, options: object) =>
      ms >= 60_000 ? setTimeout(ms, value, options) : vi.advanceTimersByTime(ms),
  };
});
beforeEach(() => void vi.useFakeTimers({ toFake: ["performance", "hrtime"] }));
afterEach(() => void vi.useRealTimers());

const signal = new AbortController().signal;
const failure = (fault: ModelFault, retryAfterMs?: number) => new ModelError(fault, "Broke.", { retryAfterMs });
const always = (fault: ModelFault) => Array.from({ length: 20 }, () => failure(fault));

/** Fails with each of `errors`, then answers. */
function failing(id: string, ...errors: Error[]): Model & { times: number[] } {
  const times: number[] = [];
  return {
    id,
    times,
    async answer() {
      times.push(performance.now());
      const error = errors.shift();
      if (error) throw error;
      return { text: "Hi.", calls: [] };
    },
  };
}

test("waits no less than it was asked to", async () => {
  const model = failing("a", failure("transient", 3000));
  const onRetry = vi.fn();
  await answerWithRetries([model], modelRequest(), { signal, onRetry });
  expect(model.times[1]).toBeGreaterThanOrEqual(3000);
  expect(onRetry.mock.calls).toEqual([[{ model: "a", reason: "Broke.", delayMs: model.times[1] }]]);
});

test("backs off, and falls back once five attempts are spent", async () => {
  const first = failing("a", ...always("transient"));
  const onFallback = vi.fn();
  expect((await answerWithRetries([first, failing("b")], modelRequest(), { signal, onFallback })).model).toBe("b");
  expect(first.times).toHaveLength(5);
  expect(first.times[4]).toBeGreaterThanOrEqual(250 + 500 + 1000 + 2000);
  expect(onFallback.mock.calls).toEqual([[{ from: "a", to: "b", reason: "Broke." }]]);
});

test("gives up on a model that asks for a wait past the cap", async () => {
  const answer = answerWithRetries([failing("a", failure("transient", 3_600_000))], modelRequest(), { signal });
  await expect(answer).rejects.toThrow("a wait of 3600 s, past the limit of 60 s");
});

test.each([failure("overflow"), failure("refused"), new TypeError("A bug.")])("does not retry %#", async (error) => {
  await expect(answerWithRetries([failing("a", error), failing("b")], modelRequest(), { signal })).rejects.toBe(error);
});

test("gives up on an unreachable endpoint within two seconds", async () => {
  const answer = answerWithRetries([failing("a", ...always("unreachable"))], modelRequest(), { signal });
  await expect(answer).rejects.toMatchObject({ fault: "unreachable" });
  expect(performance.now()).toBeLessThanOrEqual(2000);
});

test.each([
  ["the same model", [failing("a", failure("transient"), ...always("unreachable"))]],
  ["an earlier model", [failing("a", ...always("transient")), failing("b", ...always("unreachable"))]],
])("is not unreachable once %s was reached", async (_, models) => {
  await expect(answerWithRetries(models, modelRequest(), { signal })).rejects.toMatchObject({ fault: "transient" });
});

test("an abort ends a wait with the signal's reason", async () => {
  const controller = new AbortController();
  const reason = new Error("Cancelled.");
  const options = { signal: controller.signal, onRetry: () => queueMicrotask(() => controller.abort(reason)) };
  await expect(answerWithRetries([failing("a", failure("transient", 60_000))], modelRequest(), options)).rejects.toBe(
    reason,
  );
});
