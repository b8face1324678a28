import fc from "fast-check";
import { expect, it } from "vitest";
import { type ClockState, readClock } from "./clock.js";

it("plays back exactly what it read, whatever the real clock says by then", () => {
  const property = fc.property(fc.array(fc.integer({ min: 0, max: 300 }), { size: "large" }), (times) => {
    const first: ClockState = { playback: [], read: [], offsetMs: 7 };
    const readings = times.map((time) => readClock(first, time));
    const second: ClockState = { playback: structuredClone(first.read), read: [], offsetMs: 0 };
    expect(times.map(() => readClock(second, 1e9))).toEqual(readings);
    expect(second.read).toEqual(first.read);
  });
  fc.assert(property, { seed: 1 });
});

it("keeps a ten-minute busy-wait's tape short and its time close", () => {
  const clock: ClockState = { playback: [], read: [], offsetMs: 0 };
  for (let time = 0; time < 600_000; time++) readClock(clock, time);
  expect(clock.read.length).toBeLessThan(1000);
  expect(readClock(clock, 600_000)).toBeGreaterThan(588_000);
});
