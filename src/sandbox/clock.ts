import type { ClockTape } from "./port.js";

export interface ClockState {
  /** Readings still to be played back. */
  playback: ClockTape;
  /** Readings since the script's last call. */
  read: ClockTape;
  offsetMs: number;
}

/** The clock's tick doubles after this many distinct readings, so a busy-wait's tape grows with the log of its length. */
const READINGS_PER_TICK_SIZE = 64;

/** Takes the next reading, from the playback while it lasts, and records it. */
export function readClock(clock: ClockState, realNow: number): number {
  const last = clock.read.at(-1);
  let now = playBack(clock.playback);
  if (now === undefined) {
    now = Math.floor(realNow + clock.offsetMs);
    const tickMs = 2 ** Math.floor(clock.read.length / READINGS_PER_TICK_SIZE);
    if (last && now - last[0] < tickMs) now = last[0];
  }
  if (last?.[0] === now) last[1]++;
  else clock.read.push([now, 1]);
  return now;
}

function playBack(playback: ClockTape): number | undefined {
  const next = playback[0];
  if (next && --next[1] <= 0) playback.shift();
  return next?.[0];
}
