import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { after, byDeadline } from "./abort.js";

const reason = () => new Error("late");
const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length;

test("a wait can be called off in its own tick or in a later one", async () => {
  const [atOnce, later, kept] = [vi.fn(), vi.fn(), vi.fn()];
  after(1, atOnce)();
  const stop = after(1, later);
  await new Promise((resume) => process.nextTick(resume));
  stop();
  after(1, kept);
  await sleep(20);
  expect([atOnce, later, kept].map(({ mock }) => mock.calls.length)).toEqual([0, 0, 1]);
});

test("work that ignores its signal is rejected at its deadline, with the signal's reason", async () => {
  let given: AbortSignal | undefined;
  const error = await byDeadline(new AbortController().signal, { ms: 5, reason }, (signal) => {
    given = signal;
    return new Promise(() => {});
  }).catch((error) => error);
  expect(error.message).toBe("late");
  expect(given?.reason).toBe(error);
});

test.each([60_000, undefined])("a parent's abort rejects such work and leaves no timer, given %s ms", async (ms) => {
  const parent = new AbortController();
  const before = timers();
  const hanging = () => byDeadline(parent.signal, { ms, reason }, () => new Promise(() => {}));
  const begun = hanging();
  await new Promise((resume) => process.nextTick(resume));
  parent.abort("stopped");
  await expect(begun).rejects.toBe("stopped");
  await expect(hanging()).rejects.toBe("stopped");
  await new Promise((resume) => process.nextTick(resume));
  expect(timers()).toBe(before);
});

test("work that has ended hears nothing of a later abort", async () => {
  const parent = new AbortController();
  const signal = await byDeadline(parent.signal, { ms: 1, reason }, async (signal) => signal);
  parent.abort();
  await sleep(10);
  expect(signal.aborted).toBe(false);
});
