const formats = new Map<string, Intl.DateTimeFormat>();

/** Like `Mon 2031-03-03 09:30 Europe/Berlin (UTC+01:00)`. UTC needs no `Intl`, whose first use is slow. */
export function timeOfDay(at: number, timeZone = "UTC"): string {
  const offset = timeZone === "UTC" ? "" : offsetAt(at, timeZone);
  const [hours = 0, minutes = 0] = offset.slice(1).split(":").map(Number);
  const shifted = new Date(at + (offset.startsWith("-") ? -1 : 1) * (hours * 60 + minutes) * 60_000);
  const day = shifted.toUTCString().slice(0, 3);
  const time = shifted.toISOString().slice(0, 16).replace("T", " ");
  return `${day} ${time} ${timeZone}${offset && ` (UTC${offset})`}`;
}

/** Like `+01:00`. */
function offsetAt(at: number, timeZone: string): string {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  formats.set(timeZone, format);
  return /GMT([+-]\d\d:\d\d)/.exec(format.format(at))?.[1] ?? "+00:00";
}
