import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { openSqliteStore } from "../store/sqlite/index.js";
import { dueTicks, Schedules } from "./schedules.js";

const start = Date.UTC(2027, 0, 1);
const due = (cron: string, upTo: number, now: number) =>
  dueTicks({ cron, timezone: "UTC", upTo: start + upTo }, start + now).map((tick) => tick.getTime() - start);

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

it("goes on ticking when an edit that is due at the same time arrives during a tick", async () => {
  const clock = vi.spyOn(Date, "now").mockReturnValue(start - 1);
  const store = openSqliteStore({ memory: true });
  onTestFinished(() => {
    clock.mockRestore();
    return store.close();
  });
  const every = (cron: string) => [{ workflow: "w", trigger: "t", cron, timezone: "UTC" }];
  const jobs = new Map();
  const database = { query: async (_, [queue, id, type, subject, at]) => jobs.set(id, { queue, type, subject, at }) };
  // The editing process's clock is a moment behind the tick.
  const enqueue = () => schedules.replace(every("*/30 * * * *")).then(() => ({ sessionId: "s" }));
  const schedules = new Schedules({ store, workflow: async () => ({ enqueue }) } as never, database as never, () => {});

  await schedules.replace(every("0 * * * *"));
  await schedules.runTick([...jobs.values()][0]);
  expect([...jobs.values()].map(({ at }) => at - start)).toEqual([0, 30 * 60_000]);
});
