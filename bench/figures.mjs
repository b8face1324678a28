import { cpus, totalmem } from "node:os";

/** Three significant digits, or a whole number. */
export const figure = (value) => (value >= 100 ? Math.round(value).toLocaleString("en-US") : value.toPrecision(3));

export const hardware = () =>
  `Node ${process.versions.node}, ${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;

export function median(values) {
  const sorted = values.toSorted((left, right) => left - right);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
