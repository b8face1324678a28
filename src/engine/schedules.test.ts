import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { openSqliteStore } from "../store/sqlite/index.js";
import { dueTicks, Schedules } from "./schedules.js";

const start = Date.UTC(2027, 0, 1);
const due = (cron: string, upTo: number, now: number) =>
  dueTicks({ cron, timezone: "UTC", upTo: start + upTo }, start + now).map((tick) => tick - start);

it("gives each tick once, however the looks fall within a minute of each other", () => {
  const pauses = fc.array(fc.integer({ min: 0, max: 60_000 }), { maxLength: 6 });
  fc.assert(
    fc.property(pauses, (gaps) => {
      let now = 0;
      const ticks = gaps.flatMap((gap) => {
        now += gap;
        return due("*/5 * * * * *", now - gap, now);
      });
      expect(ticks).toEqual(Array.from({ length: Math.floor(now / 5000) }, (_, index) => (index + 1) * 5000));
    }),
    { seed: 1, numRuns: 50 },
  );
});

it("gives only the latest of the ticks that were missed for longer", () => {
  const hour = 3_600_000;
  expect(due("0 * * * *", 0, 5.5 * hour)).toEqual([5 * hour]);
  expect(due("0 * * * *", 0, 5 * hour)).toEqual([5 * hour]);
  expect(due("0 * * * *", 5 * hour, 5.5 * hour)).toEqual([]);
});

it("gives the latest missed tick, and none to come, at any point of a second", () => {
  const property = fc.property(fc.integer({ min: 100_000, max: 10_000_000 }), (now) => {
    expect(due("* * * * * *", 0, now)).toEqual([now - (now % 1000)]);
  });
  fc.assert(property, { seed: 1, examples: [[100_000], [100_001], [100_999]] });
});

/** Schedules of the workflow `w`, and the ticks that they have fired. */
function schedulesWith(duringTick: (trigger: string) => unknown = () => {}) {
  const store = openSqliteStore({ memory: true });
  onTestFinished(() => store.close());
  const fired: number[] = [];
  async function enqueue(_, { trigger, variables }) {
    await duringTick(trigger);
    fired.push(Date.parse(variables.scheduled_at) - start);
    return { sessionId: "s" };
  }
  const workflow = async () => ({ enqueue, resolveTrigger: () => ({ joins: [] }) });
  return { fired, schedules: new Schedules({ store, options: {}, workflow } as never, () => {}) };
}

const every = (cron: string, trigger = "t") => [{ workflow: "w", trigger, cron, timezone: "UTC" }];

it("goes on ticking when an edit that is due at the same time arrives during a tick", async () => {
  // The editing process's clock is a moment behind the tick.
  const { fired, schedules } = schedulesWith(() => schedules.replace(every("*/30 * * * *"), start - 1));
  await schedules.replace(every("0 * * * *"), start - 1);
  for (const now of [0, 1, 30 * 60_000]) await schedules.fireDue(start + now);
  expect([...new Set(fired)]).toEqual([0, 30 * 60_000]);
});

it("goes on ticking when a clock that ran a day fast is corrected", async () => {
  const day = 86_400_000;
  const { fired, schedules } = schedulesWith();
  await schedules.replace(every("* * * * * *"), start);
  for (const now of [1000, day + 2000, day + 3000, 4000, 5000, 6000]) await schedules.fireDue(start + now);
  expect(fired).toEqual([1000, day + 2000, day + 3000, 5000, 6000]);
});

it("fires the other schedules when one fails, and that one when it is repaired", async () => {
  let isBroken = true;
  const { fired, schedules } = schedulesWith(
    (trigger) => isBroken && trigger === "a" && Promise.reject(new Error("Broken.")),
  );
  await schedules.replace([...every("1 * * * * *", "a"), ...every("2 * * * * *", "b")], start);
  await expect(schedules.fireDue(start + 3000)).rejects.toThrow("Broken.");
  isBroken = false;
  await schedules.fireDue(start + 4000);
  expect(fired).toEqual([2000, 1000]);
});
