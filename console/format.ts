import { SENDER } from "../src/session/deciders.js";

const TIME_UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

/** In its two largest units, since "in 1 hour" is a poor guide to a deadline that is 119 minutes off. */
export function formatRelative(time: number, now: number): string {
  if (Math.abs(time - now) < 60_000) return time - now > 5_000 ? "in under a minute" : "just now";
  let rest = Math.round(Math.abs(time - now) / 60_000) * 60_000;
  const largest = TIME_UNITS.findIndex(([, size]) => rest >= size);
  const parts: [unit: string, count: number][] = [];
  for (const [unit, size] of TIME_UNITS.slice(largest, largest + 2)) {
    if (rest >= size) parts.push([unit, Math.floor(rest / size)]);
    rest %= size;
  }
  const unitDisplay = parts.length > 1 ? "short" : "long";
  const span = parts.map(([unit, count]) => count.toLocaleString("en", { style: "unit", unit, unitDisplay })).join(" ");
  return time > now ? `in ${span}` : `${span} ago`;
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

/** Who may make a decision. */
export function formatApprovers(approvers: readonly string[]): string {
  return approvers.map((name) => (name === SENDER ? "the customer" : name)).join(" or ") || "an approver";
}
