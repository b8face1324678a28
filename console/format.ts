const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

const TIME_UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function formatRelative(time: number, now: number): string {
  // Under two days it counts hours, since 47 of them are seldom "tomorrow".
  const [unit, ms] = TIME_UNITS.find(([unit, ms]) => Math.abs(time - now) >= (unit === "day" ? 2 * ms : ms)) ?? [];
  if (unit) return relative.format(Math.trunc((time - now) / ms), unit);
  return time - now > 5_000 ? "in under a minute" : "just now";
}

export function formatDuration(ms: number): string {
  if (ms < 1_000) return `${Math.round(ms)} ms`;
  const [unit, size] = TIME_UNITS.find(([, size]) => ms >= size) ?? ["second", 1_000];
  return (ms / size).toLocaleString("en", { style: "unit", unit, maximumFractionDigits: 1 });
}

export function formatCount(count: number, noun?: string): string {
  const figure = count.toLocaleString("en");
  return noun ? `${figure} ${noun}${count === 1 ? "" : "s"}` : figure;
}

export function formatCost(usd: number): string {
  return usd.toLocaleString("en", { style: "currency", currency: "USD", maximumFractionDigits: usd < 1 ? 4 : 2 });
}

export function formatSize(bytes: number): string {
  if (bytes < 1_000) return `${bytes} B`;
  return bytes < 1_000_000 ? `${(bytes / 1_000).toFixed(1)} kB` : `${(bytes / 1_000_000).toFixed(1)} MB`;
}

/** `refund-declined` as "Refund declined". */
export function sentenceCase(slug: string): string {
  const words = slug.replace(/[-_]+/g, " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}
