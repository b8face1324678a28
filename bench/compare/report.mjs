// Judges a row against its targets. A row's values are by contender: a figure, or why there is none.
import { figure } from "../figures.mjs";

export const MB = 1e6;
export const DURABLE_PEERS = ["deepagents", "mastra"];

export const atLeast = (check) => ({ label: "at least", required: true, check });
export const goal = (check) => ({ label: "goal", required: false, check });

const isFigure = (value) => typeof value === "number";

/** Compares with the best of `peers`. The first must have finished, so that its failure cannot flatter the ratio. */
export const timesBetter = (peers, times) => (values) => {
  if (!isFigure(values.get(peers[0]))) return { target: `${times}x ${peers[0]}`, measured: "no figure", met: false };
  const [best] = peers.filter((name) => isFigure(values.get(name))).sort((a, b) => values.get(a) - values.get(b));
  const ratio = values.get(best) / values.get("archmax");
  return { target: `${times}x ${best}`, measured: `${ratio.toFixed(2)}x`, met: ratio >= times };
};

export const against = (peers, least, aim) => [atLeast(timesBetter(peers, least)), goal(timesBetter(peers, aim))];

/** An absolute limit, or a multiple of the value named `base`. */
export const atMost = (limit, base) => (values) => {
  const value = values.get("archmax") / (base ? values.get(base) : 1);
  return base
    ? { target: `within ${limit}x of ${base}`, measured: `${value.toFixed(2)}x`, met: value <= limit }
    : { target: `within ${figure(limit)}`, measured: figure(value), met: value <= limit };
};

/** Prints the row, and says whether all that it requires holds. */
export function report({ title, unit, values, targets, skipped }) {
  console.log(`\n${title}`);
  if (skipped) {
    console.log(`  not measured: ${skipped}`);
    return true;
  }
  for (const [name, value] of values) {
    const text = isFigure(value) ? `${figure(value).padStart(8)} ${unit}` : value;
    console.log(`  ${name.padEnd(19)}${text}`);
  }
  if (!isFigure(values.get("archmax"))) return false;
  let holds = true;
  for (const { label, required, check } of targets) {
    const { target, measured, met } = check(values);
    console.log(`  ${met ? "met   " : required ? "MISSED" : "short "} ${label} ${target}: ${measured}`);
    if (required && !met) holds = false;
  }
  return holds;
}
