// Judges a row against its targets. A row's values are by contender, and null for one that did not finish.
import { figure } from "../figures.mjs";

export const DURABLE_PEERS = ["deepagents", "mastra"];

export const atLeast = (check) => ({ label: "at least", required: true, check });
export const goal = (check) => ({ label: "goal", required: false, check });

/** Compares with the best of those `peers` that finished. With none to compare with, nothing is shown to hold. */
export const timesBetter = (peers, times) => (values) => {
  const [best] = peers.filter((name) => values.get(name)).sort((left, right) => values.get(left) - values.get(right));
  if (!best) return { target: `${times}x ${peers.join(", ")}`, measured: "no figure to compare with", met: false };
  const ratio = values.get(best) / values.get("archmax");
  return { target: `${times}x ${best}`, measured: `${ratio.toFixed(2)}x`, met: ratio >= times };
};

/** An absolute limit, or a multiple of the value named `base`. */
export const atMost = (limit, base) => (values) => {
  const value = values.get("archmax") / (base ? values.get(base) : 1);
  return base
    ? { target: `within ${limit}x of ${base}`, measured: `${value.toFixed(2)}x`, met: value <= limit }
    : { target: `within ${figure(limit)}`, measured: figure(value), met: value <= limit };
};

/** Prints the row, and says whether all that it requires holds. */
export function report({ title, unit, values, targets, skipped }, { limitSeconds }) {
  console.log(`\n${title}`);
  if (skipped) {
    console.log(`  not measured: ${skipped}`);
    return true;
  }
  for (const [name, value] of values) {
    const text = value === null ? `did not finish in ${limitSeconds} s` : `${figure(value).padStart(8)} ${unit}`;
    console.log(`  ${name.padEnd(19)}${text}`);
  }
  if (values.get("archmax") === null) return false;
  let holds = true;
  for (const { label, required, check } of targets) {
    const { target, measured, met } = check(values);
    console.log(`  ${met ? "met   " : required ? "MISSED" : "short "} ${label} ${target}: ${measured}`);
    if (required && !met) holds = false;
  }
  return holds;
}
