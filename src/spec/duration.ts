export const DAY_MS = 86_400_000;

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS, w: 7 * DAY_MS };
const DURATION = /^(\d{1,12}(?:\.\d{1,6})?) ?(ms|s|m|h|d|w)$/;
const INSTANT = /^(\d{4}-\d\d-\d\d)T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$/;

/** The milliseconds in `30m`, `2h` or `1d`. */
export function parseDuration(text: string): number | undefined {
  const [, amount, unit = ""] = DURATION.exec(text.trim()) ?? [];
  const unitMs = UNIT_MS[unit];
  return unitMs === undefined ? undefined : Math.round(Number(amount) * unitMs);
}

/** In the largest unit, up to days, that gives a whole number. */
export function formatDuration(ms: number): string {
  const [unit = "ms", unitMs = 1] =
    Object.entries(UNIT_MS).findLast(([, size]) => size <= DAY_MS && ms % size === 0) ?? [];
  return `${ms / unitMs}${unit}`;
}

/** The start, in UTC, of a real `YYYY-MM-DD` day. */
export function parseDay(text: string): number | undefined {
  const time = /^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) : Number.NaN;
  return !Number.isNaN(time) && new Date(time).toISOString().startsWith(text) ? time : undefined;
}

/** An RFC 3339 time, which must have `Z` or an offset. */
export function parseInstant(text: string): number | undefined {
  const instant = text.toUpperCase();
  const [, day = ""] = INSTANT.exec(instant) ?? [];
  return parseDay(day) === undefined ? undefined : Date.parse(instant);
}
